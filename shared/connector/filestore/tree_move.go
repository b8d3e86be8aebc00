package filestore

import (
	"context"
	"errors"
	"io/fs"
	"strings"
)

// The prefixes of the states of a move. A move verifies its source and then renames it. A
// symbolic link, or a file that cannot be renamed across devices, is copied and then deleted.
const (
	stateVerified = "verified " // followed by the source's identity
	stateCopied   = "copied "   // followed by the source's version
)

// Move implements Store.
func (t Tree) Move(ctx context.Context, from, to string, expected Precondition, state string, write Write) (nextState string, err error) {
	err = t.runOperation(ctx, write, []string{from, to}, func(o *operation) (err error) {
		identity, isVerified := strings.CutPrefix(state, stateVerified)
		version, isCopied := strings.CutPrefix(state, stateCopied)
		switch {
		case isVerified:
			nextState, err = o.renameVerifiedFile(from, to, identity, expected)
		case isCopied:
			err = IgnoreNotExist(o.deleteFile(from, Precondition{Version: version}))
			if errors.Is(err, ErrReplaced) {
				err = ErrChangedDuringMove
			}
		default:
			var info fs.FileInfo
			info, err = o.verifyFile(from, expected)
			if err == nil {
				nextState = stateVerified + o.GetIdentity(info)
			}
		}
		return err
	})
	return nextState, err
}

func (o *operation) renameVerifiedFile(from, to, identity string, expected Precondition) (nextState string, _ error) {
	if err := o.waitForAppends(from); err != nil {
		return "", err
	}
	if err := o.checkIdentity(from, identity); err != nil {
		switch targetErr := o.checkIdentity(to, identity); {
		case targetErr == nil: // an earlier attempt renamed it
			return "", nil
		case isUnavailable(o.ConvertError(targetErr)):
			return "", targetErr
		}
		return "", err
	}
	info, err := o.Lstat(from)
	if err == nil {
		err = o.createParent(to)
	}
	if err == nil {
		err = o.beginEffect(to)
	}
	if err != nil {
		return "", err
	}
	if info.Mode().IsRegular() {
		err = o.Rename(from, to, RenameReplace)
		if err == nil || isUnavailable(o.ConvertError(err)) {
			return "", err
		}
	}
	version, err := o.copyFile(from, to, expected)
	return stateCopied + version, err
}

func (o *operation) checkIdentity(key, identity string) error {
	info, err := o.Stat(key)
	if err == nil && o.GetIdentity(info) != identity {
		return ErrChangedDuringMove
	}
	return err
}
