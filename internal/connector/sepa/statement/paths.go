package statement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
)

// A path is an element that is wanted, by its local name.
type path struct {
	below map[string]*path
	start func(*reader)
	end   func(r *reader, text string)
}

// at returns the path to a descendant, such as "Id/IBAN".
func (p *path) at(names string) *path {
	for name := range strings.SplitSeq(names, "/") {
		if p.below == nil {
			p.below = map[string]*path{}
		}
		p.below[name] = cmp.Or(p.below[name], new(path))
		p = p.below[name]
	}
	return p
}

// on reads the text of descendants, of which each version has one. Spaces part them.
func (p *path) on(descendants string, read func(r *reader, text string)) {
	for names := range strings.FieldsSeq(descendants) {
		p.at(names).end = func(r *reader, text string) {
			if text != "" {
				read(r, text)
			}
		}
	}
}

// A reader holds what is being read.
type reader struct {
	Handler
	Summary
	counts   map[string]int
	tooMany  error
	currency string // of the element that began last

	statement   int
	account     string
	entry       *Entry
	batch       Batch
	transaction Transaction

	report *Report
	block  Block
	line   Line
}

func (r *reader) count(what string) {
	if r.counts[what]++; r.counts[what] > MaxItems {
		r.tooMany = fmt.Errorf("the file holds over %d %s; ask the bank for a shorter period", MaxItems, what)
	}
}

func (r *reader) found(kind string) {
	if !slices.Contains(r.Kinds, kind) {
		r.Kinds = append(r.Kinds, kind)
	}
}

// messages is the path from outside any message.
var messages = func() *path {
	root := new(path)
	for _, m := range []struct{ kind, element, statement string }{
		{"camt.052", "BkToCstmrAcctRpt", "Rpt"}, {"camt.053", "BkToCstmrStmt", "Stmt"}, {"camt.054", "BkToCstmrDbtCdtNtfctn", "Ntfctn"},
	} {
		message := root.at(m.element)
		message.start = func(r *reader) { r.found(m.kind) }
		statementPaths(message.at(m.statement))
		root.below[m.element+"V01"] = message
	}
	reportPaths(root.at("CstmrPmtStsRpt"))
	return root
}()

func statementPaths(p *path) {
	p.start = func(r *reader) { r.statement, r.account = r.statement+1, "" }
	p.on("Acct/Id/IBAN Acct/Id/Othr/Id Acct/Id/BBAN", func(r *reader, text string) { r.account = iban.Compact(text) })

	entry := p.at("Ntry")
	entry.start = func(r *reader) {
		r.count("entries")
		r.entry, r.batch = &Entry{Statement: r.statement, Account: r.account}, Batch{}
	}
	entry.end = func(r *reader, _ string) {
		r.endBatch("")
		r.Entries++
		r.Entry(r.entry)
	}
	entry.on("Sts Sts/Cd Sts/Prtry", func(r *reader, text string) { r.entry.Status = strings.ToUpper(text) })
	entry.on("BookgDt/Dt BookgDt/DtTm", func(r *reader, text string) { r.entry.Day = dayOf(text) })
	entry.on("ValDt/Dt ValDt/DtTm", func(r *reader, text string) { r.entry.Day = cmp.Or(r.entry.Day, dayOf(text)) })
	movementPaths(entry, func(r *reader) *Movement { return &r.entry.Movement })

	details := entry.at("NtryDtls")
	details.end = (*reader).endBatch
	details.on("Btch/MsgId", func(r *reader, text string) { r.batch.MessageID = text })
	details.on("Btch/PmtInfId", func(r *reader, text string) { r.batch.BlockID = text })
	details.on("Btch/NbOfTxs", func(r *reader, text string) { r.batch.Count = text })
	details.on("Btch/TtlAmt", func(r *reader, text string) { r.batch.Total = Amount{text, r.currency} })

	tx := details.at("TxDtls")
	tx.start = func(r *reader) { r.count("transactions"); r.transaction = Transaction{} }
	tx.end = func(r *reader, _ string) { r.batch.Transactions = append(r.batch.Transactions, r.transaction) }
	tx.on("Refs/MsgId", func(r *reader, text string) { r.transaction.MessageID = text })
	tx.on("Refs/PmtInfId", func(r *reader, text string) { r.transaction.BlockID = text })
	tx.on("Refs/EndToEndId", func(r *reader, text string) { r.transaction.EndToEndID = text })
	tx.on("RltdPties/CdtrAcct/Id/IBAN", func(r *reader, text string) { r.transaction.Creditor = iban.Compact(text) })
	movementPaths(tx, func(r *reader) *Movement { return &r.transaction.Movement })

	// Version .01 has no NtryDtls around these.
	entry.below["Btch"], entry.below["TxDtls"] = details.at("Btch"), tx
}

func (r *reader) endBatch(string) {
	if b := r.batch; b.MessageID != "" || b.BlockID != "" || b.Count != "" || b.Total.Given() || b.Transactions != nil {
		r.count("batches")
		r.entry.Batches = append(r.entry.Batches, b)
	}
	r.batch = Batch{}
}

// dayOf takes the day as the bank wrote it, in the bank's own time zone.
func dayOf(text string) time.Time {
	day, _ := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]) // zero means not given
	return day
}

func movementPaths(p *path, of func(*reader) *Movement) {
	p.on("Amt", func(r *reader, text string) { of(r).Amount = Amount{text, r.currency} })
	p.on("AmtDtls/InstdAmt/Amt", func(r *reader, text string) { of(r).Instructed = Amount{text, r.currency} })
	p.on("AmtDtls/TxAmt/Amt", func(r *reader, text string) { of(r).Transferred = Amount{text, r.currency} })
	p.on("CdtDbtInd", func(r *reader, text string) { of(r).Credit, of(r).Debit = text == "CRDT", text == "DBIT" })
	p.at("Chrgs").start = func(r *reader) { of(r).Charged = true }
	p.at("RtrInf").start = func(r *reader) { of(r).Undoes = true }
	p.on("RtrInf/Rsn/Cd RtrInf/Rsn/Prtry RtrInf/RtrRsn/Cd", func(r *reader, text string) { of(r).Reason = text })
	p.on("RvslInd BkTxCd/Domn/Fmly/SubFmlyCd", func(r *reader, text string) {
		switch text {
		case "true", "1", "RRTN", "ARET", "RPCR":
			of(r).Undoes = true
		}
	})
}

func reportPaths(p *path) {
	p.start = func(r *reader) { r.found("pain.002"); r.count("reports"); r.report = new(Report) }
	p.end = func(r *reader, _ string) { r.Report(r.report) }
	statusPaths(p.at("OrgnlGrpInfAndSts"), "OrgnlMsgId", "GrpSts", func(r *reader) *Status { return &r.report.Status })

	block := p.at("OrgnlPmtInfAndSts")
	block.start = func(r *reader) { r.count("blocks"); r.block = Block{} }
	block.end = func(r *reader, _ string) { r.report.Blocks = append(r.report.Blocks, r.block) }
	statusPaths(block, "OrgnlPmtInfId", "PmtInfSts", func(r *reader) *Status { return &r.block.Status })

	line := block.at("TxInfAndSts")
	line.start = func(r *reader) { r.count("transactions"); r.line = Line{} }
	line.end = func(r *reader, _ string) { r.block.Lines = append(r.block.Lines, r.line) }
	statusPaths(line, "OrgnlEndToEndId", "TxSts", func(r *reader) *Status { return &r.line.Status })
	line.on("OrgnlTxRef/Amt/InstdAmt", func(r *reader, text string) { r.line.Amount = Amount{text, r.currency} })
	line.on("OrgnlTxRef/DbtrAcct/Id/IBAN", func(r *reader, text string) { r.line.Debtor = iban.Compact(text) })
	line.on("OrgnlTxRef/CdtrAcct/Id/IBAN", func(r *reader, text string) { r.line.Creditor = iban.Compact(text) })
}

func statusPaths(p *path, id, code string, of func(*reader) *Status) {
	const maxReasons = 8
	p.on(id, func(r *reader, text string) { of(r).ID = text })
	p.on(code, func(r *reader, text string) { r.Entries++; of(r).Code = strings.ToUpper(text) })
	p.on("OrgnlNbOfTxs", func(r *reader, text string) { of(r).Count = text })
	p.on("OrgnlCtrlSum", func(r *reader, text string) { of(r).Amount = Amount{Number: text} })
	p.on("StsRsnInf/AddtlInf", func(r *reader, text string) { of(r).Remark = cmp.Or(of(r).Remark, text) })
	p.on("StsRsnInf/Rsn/Cd StsRsnInf/Rsn/Prtry", func(r *reader, text string) {
		if s := of(r); len(s.Reasons) < maxReasons {
			s.Reasons = append(s.Reasons, text)
		}
	})
}
