package banktest

import (
	"fmt"
	"html"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
)

// A Status is a code such as ACCP or RJCT, with a reason such as AC01 and free text. Each may be empty.
type Status struct{ Code, Reason, Remark string }

// A Report is a pain.002.001.10 file.
type Report struct {
	File  pain.File
	Group Status
	// Blocks go by their day of execution, and Lines by end-to-end id. Those without a status are left out.
	Blocks, Lines map[string]Status
}

// Bytes returns the file.
func (r Report) Bytes() []byte {
	f := r.File
	b := fmt.Appendf(nil, opening+"<CstmrPmtStsRpt><GrpHdr><MsgId>R-%s</MsgId><CreDtTm>%s</CreDtTm></GrpHdr>\n", "pain.002.001.10", f.MessageID, f.Created.Format(time.RFC3339))
	b = fmt.Appendf(b, "<OrgnlGrpInfAndSts><OrgnlMsgId>%s</OrgnlMsgId><OrgnlMsgNmId>%s</OrgnlMsgNmId>%s%s</OrgnlGrpInfAndSts>\n",
		f.MessageID, f.Format, totals(f.Transfers), r.Group.xml("GrpSts"))
	for _, block := range blocksOf(f) {
		var lines []byte
		for _, t := range block {
			if status, listed := r.Lines[t.EndToEndID]; listed {
				lines = fmt.Appendf(lines, "<TxInfAndSts><OrgnlEndToEndId>%s</OrgnlEndToEndId>%s<OrgnlTxRef><Amt>%s</Amt>"+
					"<DbtrAcct><Id><IBAN>%s</IBAN></Id></DbtrAcct><CdtrAcct><Id><IBAN>%s</IBAN></Id></CdtrAcct></OrgnlTxRef></TxInfAndSts>\n",
					t.EndToEndID, status.xml("TxSts"), euros("InstdAmt", t.Amount.Minor()), f.Debtor.IBAN, t.Creditor.IBAN)
			}
		}
		if status, listed := r.Blocks[block[0].ExecuteOn]; listed || lines != nil {
			b = fmt.Appendf(b, "<OrgnlPmtInfAndSts><OrgnlPmtInfId>%s</OrgnlPmtInfId>%s%s\n%s</OrgnlPmtInfAndSts>\n",
				pain.BlockID(f.MessageID, block[0].ExecuteOn), totals(block), status.xml("PmtInfSts"), lines)
		}
	}
	return append(b, "</CstmrPmtStsRpt></Document>\n"...)
}

func (s Status) xml(name string) string {
	return element(name, s.Code) + element("StsRsnInf", element("Rsn", element("Cd", s.Reason))+element("AddtlInf", html.EscapeString(s.Remark)))
}

func totals(transfers []pain.Transfer) string {
	return element("OrgnlNbOfTxs", fmt.Sprint(len(transfers))) + element("OrgnlCtrlSum", pain.Sum(transfers).Number())
}

func blocksOf(file pain.File) (blocks [][]pain.Transfer) {
	for _, t := range file.Transfers {
		at := slices.IndexFunc(blocks, func(block []pain.Transfer) bool { return block[0].ExecuteOn == t.ExecuteOn })
		if at < 0 {
			at, blocks = len(blocks), append(blocks, nil)
		}
		blocks[at] = append(blocks[at], t)
	}
	return blocks
}
