package terminal_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/pkg/terminal"
)

func TestColourChangesNoAlignment(t *testing.T) {
	g := NewWithT(t)
	table := func(colour bool) string {
		var out strings.Builder
		page := terminal.NewPage(&out)
		g.Expect(page.Colour).To(BeFalse())
		page.Colour = colour
		page.Table([]string{"A", "B"}, [][]terminal.Span{{terminal.Red.Text("é\a"), {}}})
		g.Expect(page.WriteTo(&out)).Error().NotTo(HaveOccurred())
		return out.String()
	}
	g.Expect(table(false)).To(Equal("A    B\né\\a  -\n"))
	g.Expect(table(true)).To(Equal("\x1b[1mA\x1b[0m    \x1b[1mB\x1b[0m\n\x1b[31mé\\a\x1b[0m  -\n"))
}
