package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	defaultRootName = "galgo"
	howToReset      = "start with GALGO_ROOT_PASSWORD or root_password set; no data is lost"
)

// settleRoot makes the stored root user, and then the file of generated
// credentials, agree with the settings. The next start finishes the work of
// one that crashed at any step.
func (b *builtin) settleRoot(ctx context.Context) error {
	file, err := b.credentialsPath()
	if err != nil {
		return err
	}
	// One password serves every try, as a write whose outcome was unknown may still land.
	generated := module.Secret(rand.Text())
	settle := func() error {
		switch root, err := b.table().byID(ctx, rootID); {
		case errors.Is(err, wire.StatusNotFound):
			return b.createRoot(ctx, file, generated)
		case err != nil:
			return err
		default:
			return b.updateRoot(ctx, root, file)
		}
	}
	return writeAtStart(func() error { return b.write(ctx, settle) })
}

func (b *builtin) credentialsPath() (string, error) {
	dir, err := b.host.Dir()
	return filepath.Join(dir, credentialsFile), err
}

func (b *builtin) createRoot(ctx context.Context, file string, generated module.Secret) (err error) {
	root := user{ID: rootID, Name: cmp.Or(b.settings.RootUsername, defaultRootName), CreatedAt: time.Now().UnixMicro()}
	password := b.settings.RootPassword
	generate := password == ""
	if generate {
		// The file comes first: a stored hash without it would lock everyone out.
		password = generated
		if err := writeCredentials(file, credentials{Username: root.Name, Password: string(password)}); err != nil {
			return fmt.Errorf("cannot keep the generated root password: %w; make the directory writable, or set GALGO_ROOT_PASSWORD", err)
		}
	}
	if root.Password, err = b.passwords.hash(ctx, password); err != nil {
		return err
	}
	if err := b.table().replace(ctx, nil, &root, module.Change{}); err != nil {
		return err
	}
	if generate {
		b.host.Logger().Info("created the root user with a generated password", "username", root.Name, "file", file)
		return nil
	}
	b.host.Logger().Info("created the root user with the configured password", "username", root.Name)
	_, err = b.reconcileCredentials(ctx, root, file)
	return err
}

func (b *builtin) updateRoot(ctx context.Context, stored user, file string) error {
	log := b.host.Logger()
	root := stored
	root.Name = cmp.Or(b.settings.RootUsername, stored.Name)
	renamed, newPassword := root.Name != stored.Name, false
	if err := b.checkNameIsFree(ctx, &root); errors.Is(err, wire.StatusUserExists) {
		return fmt.Errorf("root_username %q is another user's name; choose another, or unset it to keep %q", root.Name, stored.Name)
	} else if err != nil {
		return err
	}
	if password := b.settings.RootPassword; password != "" {
		same, err := b.passwords.verify(ctx, root.Name, root.Password, password)
		if err != nil {
			return err
		}
		if newPassword = !same; newPassword {
			if root.Password, err = b.passwords.hash(ctx, password); err != nil {
				return err
			}
		}
	}
	if renamed || newPassword {
		if err := b.table().replace(ctx, &stored, &root, module.Change{Revoke: []module.Revocation{{UserID: rootID}}}); err != nil {
			return err
		}
	}
	if renamed {
		log.Warn("the configured root username replaced the stored one; old sessions have ended", "old", stored.Name, "username", root.Name)
	}
	if newPassword {
		log.Warn("the configured root password replaced the stored one; old sessions have ended", "username", root.Name, "tokens_kept", len(root.Tokens))
	}

	inFile, err := b.reconcileCredentials(ctx, root, file)
	switch {
	case err != nil:
		return err
	case newPassword:
	case b.settings.RootPassword != "":
		log.Info("the configured root password applies", "username", root.Name)
	case inFile:
		log.Info("no root password is configured, so the generated one applies", "username", root.Name, "file", file, "to_reset", howToReset)
	default:
		log.Info("no root password is configured, so the stored one applies", "username", root.Name, "to_reset", howToReset)
	}
	return nil
}

// rootRenamed follows a client's change of the root user's name.
func (b *builtin) rootRenamed(ctx context.Context, name string) {
	if configured := b.settings.RootUsername; configured != "" && configured != name {
		b.host.Logger().Warn("the root user was renamed, but the next start will undo that unless root_username is changed or unset", "username", name, "configured", configured)
	} else {
		b.host.Logger().Info("the root user was renamed", "username", name)
	}
	b.refreshCredentials(ctx)
}

// rootPasswordChanged follows a client's change of the root user's password.
func (b *builtin) rootPasswordChanged(ctx context.Context, password module.Secret) {
	if configured := b.settings.RootPassword; configured != "" && configured != password {
		b.host.Logger().Warn("the root password was changed, but the next start will undo that unless GALGO_ROOT_PASSWORD or root_password is changed or unset")
	} else {
		b.host.Logger().Info("the root password was changed, and the stored one applies", "to_reset", howToReset)
	}
	b.refreshCredentials(ctx)
}

// refreshCredentials only logs a failure: the change is committed, and the
// next start tries again.
func (b *builtin) refreshCredentials(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	b.fileMu.Lock()
	defer b.fileMu.Unlock()
	file, dirErr := b.credentialsPath()
	root, err := b.table().byID(ctx, rootID)
	if err = errors.Join(dirErr, err); err == nil {
		_, err = b.reconcileCredentials(ctx, root, file)
	}
	if err != nil {
		b.host.Logger().Warn("the generated root credentials may be out of date until the next start", "file", file, "error", err)
	}
}

// reconcileCredentials keeps the file from offering a login that fails, and
// reports whether it holds one that works.
func (b *builtin) reconcileCredentials(ctx context.Context, root user, file string) (bool, error) {
	saved, err := readCredentials(file)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			b.host.Logger().Warn("cannot read the generated root credentials", "file", file, "error", err)
		}
		return false, nil
	}
	current, err := b.passwords.verify(ctx, root.Name, root.Password, module.Secret(saved.Password))
	if err != nil {
		return false, err
	}
	if !current {
		if err := os.Remove(file); err != nil {
			return false, fmt.Errorf("cannot remove the old root credentials: %w", err)
		}
		b.host.Logger().Info("removed the generated root credentials, which no longer apply", "file", file)
		return false, nil
	}
	if saved.Username != root.Name {
		saved.Username = root.Name
		if err := writeCredentials(file, saved); err != nil {
			return false, fmt.Errorf("cannot update the root credentials: %w", err)
		}
	}
	return true, nil
}
