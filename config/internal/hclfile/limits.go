package hclfile

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	maxBytes          = 1 << 20
	maxNesting        = 32
	maxNumberBytes    = 64
	maxExponentDigits = 3
)

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// chains are the tokens that deepen an expression when they merely follow one
// another, as in "- - -1" or "a[0][0]".
var chains = map[hclsyntax.TokenType]bool{
	hclsyntax.TokenMinus: true, hclsyntax.TokenPlus: true, hclsyntax.TokenStar: true,
	hclsyntax.TokenSlash: true, hclsyntax.TokenPercent: true, hclsyntax.TokenBang: true,
	hclsyntax.TokenQuestion: true, hclsyntax.TokenAnd: true, hclsyntax.TokenOr: true,
	hclsyntax.TokenEqualOp: true, hclsyntax.TokenNotEqual: true,
	hclsyntax.TokenLessThan: true, hclsyntax.TokenLessThanEq: true,
	hclsyntax.TokenGreaterThan: true, hclsyntax.TokenGreaterThanEq: true,
	hclsyntax.TokenCBrack: true, hclsyntax.TokenTemplateControl: true,
}

// withinLimits works on tokens, because the lexer does not recurse and the
// parser does.
func (p *parser) withinLimits(source []byte) bool {
	type level struct {
		closer  hclsyntax.TokenType
		chained int
	}
	levels := []level{{closer: hclsyntax.TokenNil}}
	depth := 0
	tokens, _ := hclsyntax.LexConfig(source, p.name, hcl.InitialPos) // The parser repeats these diagnostics.
	for i, token := range tokens {
		if top := levels[len(levels)-1]; token.Type == top.closer {
			levels, depth = levels[:len(levels)-1], depth-top.chained-1
		}
		top := &levels[len(levels)-1]
		if chains[token.Type] {
			top.chained++
			depth++
		}
		// "name =" starts another expression.
		if token.Type == hclsyntax.TokenEqual && i > 0 && tokens[i-1].Type == hclsyntax.TokenIdent {
			depth, top.chained = depth-top.chained, 0
		}
		if closer, opens := closers[token.Type]; opens {
			levels, depth = append(levels, level{closer: closer}), depth+1
		}

		if depth > maxNesting {
			p.mistakes.Addf(p.place(token.Range), "blocks, brackets and operators nest deeper than the limit of %d", maxNesting)
			return false
		}
		if token.Type == hclsyntax.TokenNumberLit && isHuge(token.Bytes) {
			p.mistakes.Addf(p.place(token.Range), "the number is too long; if it is text, put it in double quotes")
			return false
		}
	}
	return true
}

// isHuge catches numbers like 1e999999999, which HCL would spell out in full.
func isHuge(number []byte) bool {
	_, exponent, _ := bytes.Cut(bytes.ToLower(number), []byte("e"))
	return len(number) > maxNumberBytes || len(bytes.TrimLeft(exponent, "+-")) > maxExponentDigits
}
