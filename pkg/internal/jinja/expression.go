package jinja

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// escape matches the escapes that mean the same to Jinja and to YAML, or that Quotable rewrites.
	escape        = `\\(?:[\\'"nrt]|x[0-9a-fA-F]{2}|u[0-9a-cA-C][0-9a-fA-F]{3})`
	stringLiteral = `'(?:[^'\\\pC\p{Zl}\p{Zp}]|` + escape + `)*'|"(?:[^"\\\pC\p{Zl}\p{Zp}]|` + escape + `)*"`
	maxDepth      = 32
)

var (
	token = regexp.MustCompile(`^[ \t\r\n]*(-?%\}|-\}\}|[A-Za-z_]\w*|(?:0|[1-9]\d*)(?:\.\d+)?|` + stringLiteral +
		`|//|\*\*|[=!<>]=|[-+*/%~<>=|.,:()\[\]{}])`)
	name    = regexp.MustCompile(`^[A-Za-z_]`)
	literal = regexp.MustCompile(`^(['"\d]|(true|True|false|False|none|None)$)`)

	// cloud-init's variables: its mappings, and the keys of v1, which it also offers at the top level.
	mappings = strings.Fields("ds v1 sys_info system_info merged_cfg merged_system_cfg")
	values   = strings.Fields(`availability_zone cloud_id cloud_name distro distro_release distro_version instance_id
		kernel_release local_hostname machine platform public_ssh_keys python_version region subplatform
		system_platform variant`)

	keywords  = strings.Fields("and or not in is if else loop")
	operators = strings.Fields("+ - * / // % ** ~ == != < > <= >= in")
	filters   = strings.Fields(`abs attr batch capitalize center count d default dictsort e escape filesizeformat first
		float forceescape format groupby indent int items join last length list lower map max min pprint random reject
		rejectattr replace reverse round safe select selectattr slice sort string striptags sum title tojson trim
		truncate unique upper urlencode urlize wordcount wordwrap xmlattr`)
	tests = strings.Fields(`boolean callable defined divisibleby eq equalto even false float ge gt in integer iterable le
		lower lt mapping ne none number odd sameas sequence string true undefined upper`)
)

// parser recognises Jinja's expressions. Each rule reports whether the tokens that it took are valid.
type parser struct {
	// token is the next one, or empty where there is none. rest follows it.
	token, rest string
	// variables are those that earlier tags have set.
	variables map[string]int
	// rooted is set once a variable has been read.
	rooted bool
	depth  int
}

// next moves on, and returns the token that it leaves.
func (p *parser) next() string {
	left := p.token
	p.token = ""
	if match := token.FindStringSubmatch(p.rest); match != nil {
		p.token, p.rest = match[1], p.rest[len(match[0]):]
	}
	return left
}

func (p *parser) take(tokens ...string) bool {
	found := slices.Contains(tokens, p.token)
	if found {
		p.next()
	}
	return found
}

func (p *parser) endsStatement() bool { return strings.HasSuffix(p.token, "%}") }

func (p *parser) endsExpression() (found bool) {
	if p.token == "}" {
		p.rest, found = strings.CutPrefix(p.rest, "}")
	}
	return found || p.token == "-}}"
}

// targets returns the names that a for or set statement assigns to.
func (p *parser) targets() (names []string) {
	for name.MatchString(p.token) && !literal.MatchString(p.token) && !slices.Contains(keywords, p.token) {
		if names = append(names, p.next()); !p.take(",") {
			return names
		}
	}
	return nil
}

func (p *parser) expression() bool {
	p.depth++
	defer func() { p.depth-- }()
	return p.depth < maxDepth && p.operation() && (!p.take("if") || p.operation() && (!p.take("else") || p.expression()))
}

// operation is an expression without an inline if.
func (p *parser) operation() bool {
	p.take("not")
	for p.operand() {
		switch {
		case p.take("and", "or"):
			p.take("not")
		case p.take("not"):
			if !p.take("in") {
				return false
			}
		case !p.take(operators...):
			return true
		}
	}
	return false
}

func (p *parser) operand() bool {
	p.take("-", "+")
	valid := p.value()
	for valid {
		switch {
		case p.take("|"):
			valid = p.take(filters...) && (!p.take("(") || p.arguments())
		case p.take("is"):
			p.take("not")
			valid = p.take(tests...) && p.testArgument()
		default:
			return true
		}
	}
	return false
}

func (p *parser) testArgument() bool {
	if p.take("(") {
		return p.arguments()
	}
	given := name.MatchString(p.token) || literal.MatchString(p.token) || p.token == "["
	return !given || p.token == "and" || p.token == "or" || p.token == "else" || p.value()
}

// value is a primary with its attributes, subscripts and calls.
func (p *parser) value() bool {
	valid := p.primary()
	for valid {
		switch {
		case p.take("."):
			attribute := p.next()
			valid = name.MatchString(attribute) || attribute != "" && strings.Trim(attribute, "0123456789") == ""
		case p.take("["):
			valid = p.subscript()
		case p.take("("):
			valid = p.arguments()
		default:
			return true
		}
	}
	return false
}

func (p *parser) primary() bool {
	switch first := p.next(); {
	case first == "(":
		return p.items(")", p.expression)
	case first == "[":
		return p.items("]", p.expression)
	case first == "{":
		// A mapping cannot be a key. Refusing one also ends a long run of braces at once.
		return p.items("}", func() bool { return p.token != "{" && p.expression() && p.take(":") && p.expression() })
	case p.variables[first] > 0:
		p.rooted = true
		return true
	case slices.Contains(mappings, first):
		// Without a field or subscript, the name belongs to another program, as Airflow's ds does.
		p.rooted = true
		return p.token == "." || p.token == "["
	case slices.Contains(values, first):
		// These have methods but no fields, so machine.metadata.name belongs to another program.
		p.rooted = true
		return !p.take(".") || name.MatchString(p.next()) && p.token == "("
	default:
		return literal.MatchString(first) || first == "range" && p.token == "("
	}
}

func (p *parser) items(end string, item func() bool) bool {
	for !p.take(end) {
		if !item() || !p.take(",") && p.token != end {
			return false
		}
	}
	return true
}

func (p *parser) arguments() bool {
	var named []string
	return p.items(")", func() bool {
		ahead := *p
		if key := ahead.next(); name.MatchString(key) && ahead.take("=") && !slices.Contains(named, key) {
			*p, named = ahead, append(named, key)
		} else if named != nil {
			return false
		}
		return p.expression()
	})
}

func (p *parser) subscript() bool {
	bound := func() bool { return p.token == ":" || p.token == "]" || p.expression() }
	return p.token != "]" && bound() && (!p.take(":") || bound() && (!p.take(":") || bound())) && p.take("]")
}
