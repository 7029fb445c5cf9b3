# The policy of gate.yaml.tmpl's note tools, less their limit: OPA keeps no count.
package gate

default allow := false

allow if {
	[valid, _, claims] := io.jwt.decode_verify(input.token, data.token_constraints)
	valid
	data.roles[claims.role][input.action.name]

	args := input.resource.properties
	count(args) == 4 # each of the four is read below, so there is no other

	is_number(args.id)
	args.id == floor(args.id)
	args.id >= 1
	args.priority in {1, 2, 3, 4, 5}
	data.payees[args.iban]
	is_string(args.text)
	count(args.text) <= 500
	not contains(args.text, "password")
}
