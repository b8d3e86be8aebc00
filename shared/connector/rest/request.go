package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	nethttp "net/http"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/httpcontent"
	"github.com/tadka/tadka/shared/value"
)

// Request is one request of an action or a poll.
type Request struct {
	// Inputs gives the inputs of RequestSpec.
	Inputs Expr
	// Styles has the style of query parameters and form fields, by name.
	Styles map[string]string
	// URLSeparator stands between the items of a list in the URL. It is a comma unless set.
	URLSeparator string
	// FileName, if set, gives the name of a body that is a file.
	FileName Expr
	// IsAnonymous sends the request to an absolute URL, without the connection's credentials or the error rules.
	IsAnonymous bool
	// IsReadOnly and IsIdempotent say that the request is so, whatever its inputs.
	IsReadOnly, IsIdempotent bool
	// BodyType and ItemType are the declared types of the response's body and of a listing's items.
	BodyType, ItemType *value.Type
}

// sendRequest returns the output of http.request.
func (e *execution) sendRequest(ctx context.Context, request *Request, names scope) (value.Value, error) {
	inputs, err := request.buildInputs(names)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	call, rules := *e.call, e.program.ErrorRules
	isReadOnly := request.IsReadOnly || RequestSpec.ReadOnly(inputs)
	if e.program.hasSeveralRequests() {
		call.Idempotent = call.Idempotent || isReadOnly || request.IsIdempotent
		call.Key = e.deriveRequestKey()
	}
	if e.pageBlobs != nil && e.itemIndex == 0 && inputs.Get("paging") != nil {
		call.Blobs = e.pageBlobs
	}
	if request.IsAnonymous {
		call.Connection, rules = nil, nil
	}
	result, err := http.Send(ctx, &call, inputs, newErrorMatcher(rules, names))
	if err != nil {
		return nil, err
	}
	e.maxPageCount = max(e.maxPageCount, result.PageCount)
	isSuccess := result.Output.Get("status").(value.Int) < nethttp.StatusMultipleChoices
	e.hasEffect = e.hasEffect || isSuccess && !call.Idempotent && !isReadOnly
	if file, isFile := result.Output.Get("body").(*value.File); isFile && request.FileName != nil {
		file.Name, err = names.evaluateText(request.FileName)
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "file_name: %w", err)
		}
	}
	if err := request.convertOutput(result.Output, isSuccess && inputs.Get("response") == nil, &call); err != nil {
		if _, isStorageError := errors.AsType[*value.StorageError](err); isStorageError {
			return nil, err
		}
		return nil, e.newServiceError("the response does not fit the connector's definition: %v", err)
	}
	return result.Output, nil
}

// newServiceError returns an error whose type is the connection's kind.
func (e *execution) newServiceError(format string, args ...any) error {
	return e.call.Connection.(web.Connection).HTTP().Errorf(format, args...)
}

// convertOutput applies BodyType and ItemType to output. With requiresJSON, a body that is
// declared as a record or a list must be JSON, whatever its Content-Type.
func (r *Request) convertOutput(output *value.Record, requiresJSON bool, call *action.Call) error {
	mediaType, _ := httpcontent.ParseMediaType(web.TextAt(output, "headers.content-type"))
	if requiresJSON && !httpcontent.IsJSON(mediaType) && r.BodyType != nil && (r.BodyType.Kind == value.KindRecord || r.BodyType.Kind == value.KindList) {
		body := output.Get("body")
		if text, isText := body.(value.String); isText {
			if parsed, err := value.ParseMessageJSON([]byte(text)); err == nil {
				body = parsed
			}
		}
		if body != nil && !isContainer(body) {
			return fmt.Errorf("body is %s with the Content-Type %q; expected JSON", value.Describe(body), mediaType)
		}
		output.Set("body", body)
	}
	for name, declared := range map[string]*value.Type{"body": r.BodyType, "items": value.ListOf(r.ItemType)} {
		if raw := output.Get(name); raw != nil {
			parsed, err := parseTimes(raw, declared, call.Blobs, call.Zone)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			output.Set(name, parsed)
		}
	}
	return nil
}

// buildInputs evaluates the request, and serializes the lists and records in its URL, query, form and headers.
func (r *Request) buildInputs(names scope) (*value.Record, error) {
	evaluated, err := names.evaluate(r.Inputs)
	if err != nil {
		return nil, err
	}
	inputs := evaluated.(*value.Record).Clone()
	if address, isTemplate := inputs.Get("url").(value.Template); isTemplate {
		expanded, err := expandURL(address, cmp.Or(r.URLSeparator, ","))
		if err != nil {
			return nil, err
		}
		inputs.Set("url", expanded)
	}
	for part, styles := range map[string]map[string]string{"query": r.Styles, "form": r.Styles, "headers": {AllParameters: "comma"}} {
		if parameters, isRecord := inputs.Get(part).(*value.Record); isRecord {
			flattened, err := flattenParameters(parameters, styles)
			if err != nil {
				return nil, err
			}
			inputs.Set(part, flattened)
		}
	}
	return inputs, nil
}

// getSettings returns the settings that formulas read. A connection of a built-in kind has none.
func getSettings(opened action.Connection) *value.Record {
	if declared, isDeclared := opened.(*connection); isDeclared {
		return declared.settings
	}
	return value.NewRecord()
}
