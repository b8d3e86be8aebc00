package rig

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

const maxPayload = 6 << 20

// Tamper says how many times an asynchronous event is delivered: none loses it, two repeats it.
type Tamper func(payload []byte) (deliveries int)

// Tamper stands between a function and its asynchronous events. Nil steps aside.
func (r *Rig) Tamper(function string, tamper Tamper) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tampers[function] = tamper
}

// Logs is all that a function has printed.
func (r *Rig) Logs(name string) string {
	if f := r.function(name); f != nil {
		return f.logs.String()
	}
	return ""
}

// Busy counts a function's running invocations.
func (r *Rig) Busy(name string) int { return len(r.function(name).busy()) }

// Signal sends a signal to the processes of a function's running invocations,
// and returns a way to send them another.
func (r *Rig) Signal(name string, signal os.Signal) (again func(os.Signal)) {
	running := r.function(name).busy()
	again = func(signal os.Signal) {
		for _, box := range running {
			box.signal(signal)
		}
	}
	again(signal)
	return again
}

func (r *Rig) function(name string) *function {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.functions[name]
}

func (r *Rig) serveInvoke(w http.ResponseWriter, req *http.Request) {
	refuse := func(status int, code string) {
		w.Header().Set("X-Amzn-Errortype", code)
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"message": %q}`, code)
	}
	payload, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxPayload))
	if err != nil {
		refuse(http.StatusRequestEntityTooLarge, "RequestTooLargeException")
		return
	}
	name := req.PathValue("function")
	name = name[strings.LastIndex(name, ":")+1:]
	caller, _ := signer(req)
	async := req.Header.Get("X-Amz-Invocation-Type") == "Event"

	r.mu.Lock()
	f, tamper := r.functions[name], r.tampers[name]
	r.addCall(Call{
		Caller: caller, Operation: "lambda:Invoke", Function: name, Async: async, Body: payload,
		Needs: []Need{InvokeNeed(name)},
	})
	r.mu.Unlock()

	switch {
	case f == nil:
		refuse(http.StatusNotFound, "ResourceNotFoundException")
	case async:
		deliveries := 1
		if tamper != nil {
			deliveries = tamper(payload)
		}
		for range deliveries {
			go f.invokeLater(payload)
		}
		w.WriteHeader(http.StatusAccepted)
	default:
		answer, failed := f.invoke(payload)
		if failed {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
		}
		_, _ = w.Write(answer)
	}
}

// functionURLs serves each function's URL, at /FUNCTION/.
func (r *Rig) functionURLs() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name, path, _ := strings.Cut(strings.TrimPrefix(req.URL.EscapedPath(), "/"), "/")
		f := r.function(name)
		if f == nil {
			http.Error(w, "no such function", http.StatusForbidden)
			return
		}
		payload, err := urlEvent(req, "/"+path)
		if err != nil || len(payload) > maxPayload {
			http.Error(w, "the request is too large", http.StatusRequestEntityTooLarge)
			return
		}
		answer, failed := f.invoke(payload)
		var reply events.LambdaFunctionURLResponse
		if failed || json.Unmarshal(answer, &reply) != nil {
			http.Error(w, string(answer), http.StatusBadGateway)
			return
		}
		for header, text := range reply.Headers {
			w.Header().Set(header, text)
		}
		w.Header()["Set-Cookie"] = reply.Cookies
		w.WriteHeader(reply.StatusCode)
		var body io.Reader = strings.NewReader(reply.Body)
		if reply.IsBase64Encoded {
			body = base64.NewDecoder(base64.StdEncoding, body)
		}
		_, _ = io.Copy(w, body)
	})
}

func urlEvent(req *http.Request, path string) ([]byte, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	event := events.LambdaFunctionURLRequest{
		Version: "2.0", RawPath: path, RawQueryString: req.URL.RawQuery, Headers: map[string]string{"host": req.Host},
		Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
	}
	event.RequestContext.DomainName = req.Host
	event.RequestContext.HTTP = events.LambdaFunctionURLRequestContextHTTPDescription{Method: req.Method, Path: path, SourceIP: "127.0.0.1"}
	for header, values := range req.Header {
		event.Headers[strings.ToLower(header)] = strings.Join(values, ",")
	}
	return json.Marshal(event)
}
