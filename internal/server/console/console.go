// Package console is the gate's web pages, where people read, sign and govern.
// A session lets a person look and propose. Only a passkey, touched anew each time, signs.
package console

import (
	"net/http"
	"slices"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
)

type console struct{ gate *gate.Gate }

// Routes returns the console's handlers by pattern.
func Routes(g *gate.Gate) map[string]http.Handler {
	c := console{g}
	routes := map[string]handler{
		"GET /sign-in":            c.signInPage,
		"POST /sign-in/challenge": c.challenge,
		"POST /sign-in":           c.signIn,
		"POST /sign-out":          c.signOut,

		"GET /{$}":                  c.live(c.queue),
		"GET /actions/{id}":         c.live(c.action),
		"POST /statements":          c.private(c.draft),
		"POST /signatures":          c.private(c.sign),
		"POST /actions/{id}/settle": c.private(c.settle),
		"GET /denied":               c.live(c.denied),
		"GET /log":                  c.private(c.log),
		"GET /log.csv":              c.private(c.logCSV),
		"GET /limits":               c.private(c.limits),

		"GET /actions/{id}/source":         c.private(c.sourceFile),
		"GET /actions/{id}/pages/{number}": c.private(c.sourcePage),
		"POST /actions/{id}/override":      c.private(c.override),
		"GET /actions/{id}/story":          c.private(c.story),
		"GET /actions/{id}/bundle":         c.private(c.bundle),
		"GET /actions/{id}/receipt":        c.private(c.receipt),
		"POST /actions/{id}/erase":         c.private(c.erase),
		"GET /settle":                      c.private(c.unsettled),
		"POST /settle":                     c.private(c.settleTicked),

		"GET /runs":              c.private(c.runs),
		"GET /runs/{id}":         c.live(c.run),
		"GET /runs/{id}/file":    c.private(c.runFile),
		"GET /runs/{id}/cancel":  c.form(c.confirmCancellation),
		"POST /runs/{id}/cancel": c.private(c.cancelRun),
		"POST /runs/statements":  c.private(c.importStatements),
		"POST /runs/paid":        c.private(c.importPaid),
		"GET /runs/settled.csv":  c.private(c.exportSettled),

		"GET /vaults":                     c.private(c.vaultsPage),
		"POST /vaults/{name}/{operation}": c.private(c.proposeToVault),

		"GET /tasks":              c.private(c.tasks),
		"POST /tasks":             c.private(c.startTask),
		"GET /tasks/{id}":         c.live(c.task),
		"POST /tasks/{id}/token":  c.private(c.renewTask),
		"POST /tasks/{id}/revoke": c.private(c.revokeTask),

		"GET /lists":                c.private(c.lists),
		"GET /lists/{name}":         c.private(c.list),
		"GET /lists/{name}/new":     c.form(c.entryForm),
		"POST /lists/{name}/new":    c.private(c.proposeEntry),
		"GET /lists/{name}/remove":  c.form(c.confirmRemoval),
		"POST /lists/{name}/remove": c.private(c.removeEntry),

		"GET /people":         c.live(c.people),
		"POST /people/invite": c.private(c.invite),
		"POST /people/token":  c.private(c.commandLine),
		"GET /people/revoke":  c.private(c.confirmRevocation),
		"POST /people/revoke": c.private(c.revokeKey),
		"GET /freeze":         c.private(c.freezePage),
		"POST /freeze":        c.private(c.freeze),
		"POST /unfreeze":      c.private(c.unfreeze),
	}
	enrolment{enroller: g}.addTo(routes)
	mounted := map[string]http.Handler{assetPattern: http.HandlerFunc(serveAsset)}
	for pattern, handle := range routes {
		mounted[pattern] = onOrigin(c.url, handle)
	}
	return mounted
}

// payers names the connectors that pay.
func (c console) payers() (names []string) {
	for name, settings := range c.gate.View().Config.Connectors {
		if _, pays := settings.(op.Funded); pays {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c console) url() string { return c.gate.View().Config.Document.URL }
