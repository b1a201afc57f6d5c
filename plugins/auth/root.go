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

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	defaultRootName = "galgo"
	// maxRootAttempts bounds the retries when another node writes the record.
	maxRootAttempts = 5
	howToReset      = "start with GALGO_ROOT_PASSWORD or root_password set; no data is lost"
)

// settleRoot makes the stored root user, and then the file of generated
// credentials, agree with the settings. The next start finishes the work of
// one that crashed at any step.
func (b *builtin) settleRoot(ctx context.Context) error {
	dir, err := b.host.Dir()
	if err != nil {
		return err
	}
	file := filepath.Join(dir, credentialsFile)
	for attempt := 1; ; attempt++ {
		root, found, err := loadUser(ctx, b.host.State(), rootID)
		if err != nil {
			return err
		}
		if found {
			err = b.updateRoot(ctx, root, file)
		} else {
			err = b.createRoot(ctx, file)
		}
		if !errors.Is(err, module.ErrConflict) || attempt == maxRootAttempts {
			return err
		}
	}
}

func (b *builtin) createRoot(ctx context.Context, file string) error {
	root := user{ID: rootID, Name: cmp.Or(b.settings.RootUsername, defaultRootName)}
	password := b.settings.RootPassword
	generate := password == ""
	if generate {
		// The file comes first: a stored hash without it would lock everyone out.
		password = module.Secret(rand.Text())
		if err := writeCredentials(file, credentials{Username: root.Name, Password: string(password)}); err != nil {
			return fmt.Errorf("cannot keep the generated root password: %w; make the directory writable, or set GALGO_ROOT_PASSWORD", err)
		}
	}
	root.Password = b.passwords.hash(password)
	if err := storeUser(ctx, b.host.State(), root); err != nil {
		return err
	}
	if generate {
		b.host.Logger().Info("created the root user with a generated password", "username", root.Name, "file", file)
		return nil
	}
	b.host.Logger().Info("created the root user with the configured password", "username", root.Name)
	_, err := b.reconcileCredentials(ctx, root, file)
	return err
}

func (b *builtin) updateRoot(ctx context.Context, stored user, file string) error {
	log := b.host.Logger()
	root := stored
	root.Name = cmp.Or(b.settings.RootUsername, stored.Name)
	renamed, newPassword := root.Name != stored.Name, false
	if password := b.settings.RootPassword; password != "" {
		same, err := b.passwords.verify(ctx, root.Name, root.Password, password)
		if err != nil {
			return err
		}
		if newPassword = !same; newPassword {
			root.Password = b.passwords.hash(password)
		}
	}
	if renamed || newPassword {
		if err := storeUser(ctx, b.host.State(), root, module.Revocation{UserID: rootID}); err != nil {
			return err
		}
	}
	if renamed {
		log.Warn("the configured root username replaced the stored one; old sessions have ended", "old", stored.Name, "username", root.Name)
	}
	if newPassword {
		log.Warn("the configured root password replaced the stored one; old sessions have ended", "username", root.Name)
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
