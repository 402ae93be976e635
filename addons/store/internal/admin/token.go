package admin

import "context"

// Token is an admin token.
type Token struct {
	ID   string
	Name string
	// SecretToken is set only in the result of CreateToken.
	SecretToken string
}

// Tokens lists the cluster's admin tokens.
func (c Client) Tokens(ctx context.Context) ([]Token, error) {
	return get[[]Token](ctx, c, "ListAdminTokens", nil)
}

// CreateToken creates a token that has all permissions and never expires.
func (c Client) CreateToken(ctx context.Context, name string) (Token, error) {
	type request struct {
		Name  string   `json:"name"`
		Scope []string `json:"scope"`
	}
	return post[Token](ctx, c, "CreateAdminToken", nil, request{Name: name, Scope: []string{"*"}})
}

// DeleteToken revokes an admin token, if Garage has it.
func (c Client) DeleteToken(ctx context.Context, id string) error {
	err := send(ctx, c, "DeleteAdminToken", byID(id), nil)
	if HasCode(err, NoSuchToken) {
		return nil
	}
	return err
}
