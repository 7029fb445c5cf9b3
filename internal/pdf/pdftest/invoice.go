package pdftest

import "strings"

// An Invoice is a one-page invoice. Its fields are printed as they are given.
type Invoice struct {
	Seller, Buyer       string
	Number, Issued, Due string
	Lines               []Line
	Total, IBAN         string
	White               string // printed in white on white
	XML                 []byte // attached as factur-x.xml, unless nil
}

// A Line is one item.
type Line struct{ Name, Amount string }

// Bytes writes the invoice.
func (inv Invoice) Bytes() []byte {
	const left, right, grey, black, navy = 56, 539, "0.4 g\n", "0.1 g\n", "0.09 0.2 0.36 rg\n"
	// Helvetica's digits are all of one width, and its marks and spaces half of that.
	figure := func(font string, y, size float64, text string) string {
		marks := strings.Count(text, ".") + strings.Count(text, ",") + strings.Count(text, " ")
		return show(font, right-8-0.556*size*(float64(len([]rune(text)))-float64(marks)/2), y, size, text)
	}
	page := navy + "0 742 595 100 re f 1 g\n" + show("F2", left, 784, 22, inv.Seller) + Text(left, 764, 11, "Invoice "+inv.Number)
	for i, field := range [][2]string{{"Billed to", inv.Buyer}, {"Issued", inv.Issued}, {"Due", inv.Due}} {
		y := 700 - 18*float64(i)
		page += grey + Text(left, y, 10, field[0]) + black + Text(left+70, y, 11, field[1])
	}
	y := 600.0
	page += "0.93 g 56 592 483 24 re f\n" + black + show("F2", left+8, y, 10, "Description") + show("F2", right-46, y, 10, "Amount")
	for _, line := range inv.Lines {
		y -= 26
		page += Text(left+8, y, 11, line.Name) + figure("F1", y, 11, line.Amount)
	}
	page += navy + show("F2", 320, y-44, 13, "Amount due") + figure("F2", y-44, 13, inv.Total) +
		grey + Text(left, y-100, 10, "Please pay by transfer, quoting "+inv.Number+".") + black + Text(left, y-118, 11, "IBAN "+inv.IBAN) + "1 g\n"

	y -= 170
	line := ""
	for word := range strings.FieldsSeq(inv.White) {
		if len(line)+len(word) > 100 {
			page, line, y = page+Text(left, y, 9, line), "", y-12
		}
		line += word + " "
	}
	file := File{Pages: []Page{{Content: page + Text(left, y, 9, line)}}}
	if inv.XML != nil {
		file.Attachments = []Attachment{{"factur-x.xml", inv.XML}}
	}
	return file.Bytes()
}
