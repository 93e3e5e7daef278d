package jinja

import (
	"slices"
	"strings"
)

// maxTag bounds the length of a tag, and so keeps a scan linear.
const maxTag = 4096

// scope follows the if and for blocks of one text, and the variables that it sets.
type scope struct {
	blocks    []block
	variables map[string]int
	// broken is set if a block of cloud-init's has a branch that cannot be expanded.
	broken bool
}

type block struct {
	keyword string
	// expands is false for another program's block, which is followed only to pair up the ends.
	expands, sawElse bool
	variables        []string
}

func (s *scope) balanced() bool {
	return !s.broken && !slices.ContainsFunc(s.blocks, func(b block) bool { return b.expands })
}

// tag returns the length of the tag that text starts with, or 0 if that is not one for cloud-init.
func (s *scope) tag(text string, statements bool) int {
	text = text[:min(len(text), maxTag)]
	p := &parser{rest: text[2:], variables: s.variables}
	if strings.HasPrefix(p.rest, "-") || strings.HasPrefix(p.rest, "+") {
		p.rest = p.rest[1:]
	}
	p.next()
	if text[1] == '{' && p.expression() && p.endsExpression() && p.rooted || text[1] == '%' && statements && s.statement(p) {
		return len(text) - len(p.rest)
	}
	return 0
}

func (s *scope) statement(p *parser) bool {
	switch keyword := p.next(); keyword {
	case "if":
		return s.open(block{keyword: keyword, expands: p.operation() && p.endsStatement() && p.rooted})
	case "for":
		names := p.targets()
		valid := names != nil && p.take("in") && p.operation()
		rooted := p.rooted
		s.declare(names, 1)
		p.variables = s.variables
		valid = valid && (!p.take("if") || p.expression()) && p.endsStatement()
		s.declare(names, -1)
		return s.open(block{keyword: keyword, expands: valid && rooted, variables: append(names, "loop")})
	case "set":
		names := p.targets()
		if names == nil || !p.take("=") || !p.expression() || !p.endsStatement() || !p.rooted && !s.innermost().expands {
			return false
		}
		s.declare(names, 1)
		return true
	case "elif", "else":
		b := s.innermost()
		valid := !b.sawElse && (keyword == "else" || b.keyword == "if" && p.operation()) && p.endsStatement()
		b.sawElse, s.broken = keyword == "else", s.broken || b.expands && !valid
		return b.expands && valid
	case "endif", "endfor":
		b := *s.innermost()
		if "end"+b.keyword != keyword || !p.endsStatement() {
			return false
		}
		if s.blocks = s.blocks[:len(s.blocks)-1]; b.expands {
			s.declare(b.variables, -1)
		}
		return b.expands
	default:
		return false
	}
}

func (s *scope) open(b block) bool {
	if s.blocks = append(s.blocks, b); b.expands {
		s.declare(b.variables, 1)
	}
	return b.expands
}

// innermost returns an empty block where none is open.
func (s *scope) innermost() *block {
	if len(s.blocks) == 0 {
		return &block{}
	}
	return &s.blocks[len(s.blocks)-1]
}

// declare adds change to each name's count of declarations. It counts, because an inner loop may reuse a name.
func (s *scope) declare(names []string, change int) {
	if s.variables == nil {
		s.variables = map[string]int{}
	}
	for _, name := range names {
		s.variables[name] += change
	}
}
