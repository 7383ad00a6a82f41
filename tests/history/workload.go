package main

import (
	"math"
	"math/rand"
	"time"

	"github.com/anishathalye/porcupine"
)

// Long enough that a history outlasts an outage, and so shows what it did to earlier writes.
const restAfterFault = 500 * time.Millisecond

// worker sends random requests one after another, and records them.
type worker struct {
	id         int
	client     client
	random     *rand.Rand
	crossGroup bool
	epoch      time.Time
	history    []porcupine.Operation
}

func pick[T any](w *worker, choices ...T) T { return choices[w.random.Intn(len(choices))] }

// group keeps everyone on one hot group, unless transactions may cross groups.
func (w *worker) group() int {
	if w.crossGroup {
		return w.random.Intn(groupCount)
	}
	return 0
}

func (w *worker) step(kinds ...kind) step {
	st := step{Kind: pick(w, kinds...), Group: w.group(), Row: w.random.Intn(rowsPerGroup)}
	switch st.Kind {
	case put, add:
		// Nearly unique, so that a read tells which writes came before it.
		st.Number = 1 + w.random.Int63n(1_000_000)
		st.If = pick(w, always, always, always, always, always, present, absent, odd)
	case check:
		st.If = pick(w, present, absent, odd)
	case move:
		st.ToGroup, st.ToRow = w.group(), (st.Row+1+w.random.Intn(rowsPerGroup-1))%rowsPerGroup
		if tableOfGroup[st.ToGroup] != tableOfGroup[st.Group] {
			st.ToGroup = st.Group
		}
	case scan:
		st.Row, st.ToRow = pick(w, 0, 0, 1), pick(w, rowsPerGroup, rowsPerGroup, rowsPerGroup-1)
		st.Reverse, st.Limit = pick(w, false, true), pick(w, 0, 0, 2)
	}
	return st
}

func (w *worker) steps(most int, kinds ...kind) []step {
	steps := make([]step, 1+w.random.Intn(most))
	for i := range steps {
		steps[i] = w.step(kinds...)
	}
	return steps
}

func (w *worker) record(req request) (outcome, []string, error) {
	req = w.client.fit(req)
	call := time.Since(w.epoch)
	got, tokens, err := w.client.do(req)
	end := int64(time.Since(w.epoch))
	if got.Verdict == unknown {
		end = math.MaxInt64
	}
	w.history = append(w.history, porcupine.Operation{
		ClientId: w.id,
		Input:    req,
		Call:     int64(call),
		Output:   got,
		Return:   end,
	})
	if got.Verdict == unknown || got.Verdict == refused {
		time.Sleep(restAfterFault)
	}
	return got, tokens, err
}

// readThenWrite reads in one request, and writes in another if what it read is unchanged.
func (w *worker) readThenWrite() error {
	reads := w.steps(2, get, get, scan)
	got, tokens, err := w.record(request{Steps: reads})
	if err != nil {
		return err
	}
	write := request{Steps: w.steps(2, put, add, remove)}
	for i, token := range tokens {
		write.Premises = append(write.Premises, premise{reads[i], got.Rows[i], token})
	}
	_, _, err = w.record(write)
	return err
}

func (w *worker) run(requests int) (err error) {
	defer w.client.close()
	for err == nil && len(w.history) < requests {
		switch w.random.Intn(5) {
		case 0:
			err = w.readThenWrite()
		case 1, 2:
			_, _, err = w.record(request{Steps: w.steps(1, put, add, remove, get, scan), Plain: true})
		default:
			_, _, err = w.record(request{
				Steps: w.steps(5, put, add, add, add, remove, check, move, get, scan),
			})
		}
	}
	return err
}
