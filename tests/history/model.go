package main

import (
	"fmt"
	"reflect"

	"github.com/anishathalye/porcupine"
)

// The whole store is one Porcupine object, and a transaction is one operation on it. A history of
// that object is linearizable exactly when the transactions are strictly serializable.

const (
	groupCount   = 3
	rowsPerGroup = 4
)

// state holds each row's number, which is positive, or 0 for an absent row.
type state [groupCount][rowsPerGroup]int64

type kind string

const (
	put    kind = "Put"
	add    kind = "Update"
	remove kind = "Delete"
	check  kind = "Check"
	move   kind = "Move"
	get    kind = "Get"
	scan   kind = "Scan"
)

type condition string

const (
	always  condition = ""
	present condition = "exists(n)"
	absent  condition = "not exists(n)"
	odd     condition = "n & 1 == 1"
	large   condition = "n > 500000"
)

type step struct {
	Kind       kind
	Group, Row int
	Number     int64     // What put stores and add adds.
	If         condition // For put, add, remove and check.
	ToGroup    int       // For move.
	ToRow      int       // For move; for scan, the row before which it ends.
	Reverse    bool      // For scan.
	Limit      int       // For scan; 0 for none.
}

type row struct {
	Row    int
	Number int64
}

// An earlier read, whose token the request sends as IfUnchanged.
type premise struct {
	Read  step
	Saw   []row
	token string
}

type request struct {
	Steps    []step
	Premises []premise
	// Whether its one step travels as PutItem, UpdateItem, DELETE, GetItem or GetItems.
	Plain bool
}

type verdict string

const (
	committed      verdict = "committed"
	conditionFalse verdict = "condition false"
	noSource       verdict = "no source"
	stale          verdict = "stale"
	// It may take effect at any later time, or never.
	unknown verdict = "unknown"
	// It is promised to have had no effect.
	refused verdict = "refused"
)

type outcome struct {
	Verdict    verdict
	FailedStep int
	Rows       [][]row // If committed, what each step read.
}

func (c condition) holds(number int64) bool {
	switch c {
	case present:
		return number != 0
	case absent:
		return number == 0
	case odd:
		return number%2 == 1
	case large:
		return number > 500_000
	}
	return true
}

func (s *state) read(st step) []row {
	end := st.ToRow
	if st.Kind == get {
		end = st.Row + 1
	}
	var rows []row
	for i := st.Row; i < end && (st.Limit == 0 || len(rows) < st.Limit); i++ {
		at := i
		if st.Reverse {
			at = end - 1 - (i - st.Row)
		}
		if number := s[st.Group][at]; number != 0 {
			rows = append(rows, row{at, number})
		}
	}
	return rows
}

// run gives the outcome that a lone request would have, and the state that it would leave.
func run(before state, steps []step) (outcome, state) {
	s, rows := before, make([][]row, len(steps))
	for i, st := range steps {
		number := &s[st.Group][st.Row]
		if !st.If.holds(*number) {
			return outcome{Verdict: conditionFalse, FailedStep: i}, before
		}
		switch st.Kind {
		case put:
			*number = st.Number
		case add:
			*number += st.Number
		case remove:
			*number = 0
		case move:
			moved := *number
			if moved == 0 {
				return outcome{Verdict: noSource, FailedStep: i}, before
			}
			*number = 0
			s[st.ToGroup][st.ToRow] = moved
		case get, scan:
			rows[i] = s.read(st)
		}
	}
	return outcome{Verdict: committed, Rows: rows}, s
}

var model = porcupine.Model{
	Init: func() interface{} { return state{} },
	Step: func(current, input, output interface{}) (bool, interface{}) {
		s, req, got := current.(state), input.(request), output.(outcome)
		// A token also goes stale when a row is rewritten as it was, which the state does not show.
		if got.Verdict == stale {
			return len(req.Premises) > 0, s
		}
		if got.Verdict == refused {
			return true, s
		}
		for _, p := range req.Premises {
			if !reflect.DeepEqual(s.read(p.Read), p.Saw) {
				return got.Verdict == unknown, s
			}
		}
		want, next := run(s, req.Steps)
		return got.Verdict == unknown || reflect.DeepEqual(got, want), next
	},
	Hash: func(current interface{}) (hash uint64) {
		for _, group := range current.(state) {
			for _, number := range group {
				hash = hash*1_000_003 + uint64(number)
			}
		}
		return hash
	},
	DescribeOperation: func(input, output interface{}) string {
		return fmt.Sprintf("%+v -> %+v", input, output)
	},
}
