package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// Leaves an item as it was and takes the server a while, so that transactions overlap.
const slowStatements = "; t = init_array(20000, 'double', 1.5); t = psum(t, t); remove t"

type item struct {
	Name   struct{ S string } `json:"__sorting_key"`
	Number struct {
		N int64 `json:",string"`
	} `json:"n"`
}

// The members of every reply, and of each of a transaction's results.
type reply struct {
	Item            *item
	Items           []item
	ReadToken       string
	Results         []reply
	ErrorCode       int
	FailedOperation int
	OutcomeUnknown  bool
}

type v3ioClient struct {
	connection
	container string // A URL.
	directory string // From the container's root.
	accessKey string
}

// Row 0 is the group's bare name, whose sorting key is empty.
func sortingKey(row int) string {
	if row == 0 {
		return ""
	}
	return strconv.Itoa(row)
}

func itemName(group, row int) string {
	if row == 0 {
		return nameOfGroup[group]
	}
	return nameOfGroup[group] + "." + sortingKey(row)
}

func (c *v3ioClient) table(group int) string { return c.directory + "/" + tableOfGroup[group] + "/" }

// members are those that a step has both in a transaction and as a plain request.
func members(st step) object {
	m, number := object{}, object{"n": object{"N": st.Number}}
	if st.If != always {
		m["ConditionExpression"] = st.If
	}
	switch st.Kind {
	case put:
		m["Item"] = number
	case add:
		m["UpdateExpression"] = "n = if_not_exists(n, 0) + :n" + slowStatements
		m["ExpressionValues"] = number
	case move:
		m["To"] = itemName(st.ToGroup, st.ToRow)
	case get:
		m["AttributesToGet"] = "n,__sorting_key"
	case scan:
		m["AttributesToGet"] = "n,__sorting_key"
		m["ShardingKey"] = nameOfGroup[st.Group]
		m["SortKeyRangeStart"], m["SortKeyRangeEnd"] = sortingKey(st.Row), sortingKey(st.ToRow)
		m["Reverse"], m["Limit"] = st.Reverse, st.Limit
	}
	return m
}

func (c *v3ioClient) send(method, function, path string, body object) (reply, error) {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	req, err := http.NewRequest(method, c.container+"/"+path, bytes.NewReader(text))
	if err != nil {
		return reply{}, err
	}
	req.Header.Set("X-v3io-session-key", c.accessKey)
	if function != "" {
		req.Header.Set("X-v3io-function", function)
	}
	answer, err := c.exchange(req)
	if *faults && errors.Is(err, syscall.ECONNREFUSED) {
		return reply{ErrorCode: codeRefused}, nil
	}
	var r reply
	if *faults && err != nil {
		r.OutcomeUnknown, err = true, nil
	} else if err == nil && len(answer) > 0 {
		err = json.Unmarshal(answer, &r)
	}
	if *faults && r.OutcomeUnknown {
		return reply{ErrorCode: codeUnknown}, nil
	}
	if _, known := verdicts[r.ErrorCode]; err == nil && (!known || r.ErrorCode == codeRefused && !*faults) {
		err = fmt.Errorf("%s %s %s: %s", function, path, text, answer)
	}
	return r, err
}

const (
	codeRefused = -11
	codeUnknown = 1 // No server sends it.
)

var verdicts = map[int]verdict{
	0: committed, -2: noSource, -116: stale, -16777244: conditionFalse,
	codeRefused: refused, codeUnknown: unknown,
}

func (c *v3ioClient) createTables() error {
	for group := range tableOfGroup {
		for {
			r, err := c.send("PUT", "", c.table(group), nil)
			if err != nil {
				return err
			}
			if r.ErrorCode == 0 {
				break
			}
			time.Sleep(restAfterFault)
		}
	}
	return nil
}

// sendPlain answers in the shape of a transaction of that one step.
func (c *v3ioClient) sendPlain(st step) (r reply, err error) {
	path := c.table(st.Group) + itemName(st.Group, st.Row)
	switch st.Kind {
	case remove:
		r, err = c.send("DELETE", "", path, nil)
	case scan:
		r, err = c.send("POST", "GetItems", c.table(st.Group), members(st))
	default:
		r, err = c.send("POST", string(st.Kind)+"Item", path, members(st))
	}
	if st.Kind == get && verdicts[r.ErrorCode] == noSource {
		r = reply{}
	}
	return reply{Results: []reply{r}, ErrorCode: r.ErrorCode}, err
}

func (c *v3ioClient) sendTransaction(req request) (reply, error) {
	home := req.Steps[0].Group
	crossGroup := false
	var operations []object
	for _, st := range req.Steps {
		m := members(st)
		if st.Kind != scan {
			m["Key"] = itemName(st.Group, st.Row)
		}
		if tableOfGroup[st.Group] != tableOfGroup[home] {
			m["TableName"] = c.table(st.Group)
		}
		crossGroup = crossGroup || st.Group != home || (st.Kind == move && st.ToGroup != home)
		operations = append(operations, object{string(st.Kind): m})
	}
	var tokens []string
	for _, p := range req.Premises {
		crossGroup = crossGroup || p.Read.Group != home
		tokens = append(tokens, p.token)
	}
	body := object{"Operations": operations, "IfUnchanged": tokens, "CrossGroup": crossGroup}
	return c.send("POST", "Transact", c.table(home), body)
}

func (c *v3ioClient) fit(req request) request { return req }

func (c *v3ioClient) do(req request) (got outcome, tokens []string, err error) {
	var r reply
	if req.Plain {
		r, err = c.sendPlain(req.Steps[0])
	} else {
		r, err = c.sendTransaction(req)
	}
	got = outcome{Verdict: verdicts[r.ErrorCode], FailedStep: r.FailedOperation}
	if err != nil || got.Verdict != committed {
		return got, nil, err
	}
	for _, result := range r.Results {
		if result.Item != nil {
			result.Items = []item{*result.Item}
		}
		var rows []row
		for _, it := range result.Items {
			// The bare name's empty sorting key gives 0.
			at, _ := strconv.Atoi(it.Name.S)
			rows = append(rows, row{at, it.Number.N})
		}
		got.Rows, tokens = append(got.Rows, rows), append(tokens, result.ReadToken)
	}
	return got, tokens, nil
}
