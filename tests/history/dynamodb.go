package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var dynamoConditions = map[condition]string{
	present: "attribute_exists(n)", absent: "attribute_not_exists(n)", large: "n > :half",
}

var dynamoVerdicts = map[string]verdict{
	"":                                committed,
	"ConditionalCheckFailedException": conditionFalse,
	"TransactionCanceledException":    conditionFalse,
	"ThrottlingException":             refused,
	"InternalServerError":             unknown,
}

type dynamoNumber struct {
	N int64 `json:",string"`
}

type dynamoItem struct{ Sk, N dynamoNumber }

// The members of every reply, and of each of a transaction's responses.
type dynamoReply struct {
	Type                string `json:"__type"`
	Item                *dynamoItem
	Items               []dynamoItem
	Responses           []dynamoReply
	CancellationReasons []struct{ Code string }
}

type dynamoClient struct {
	connection
	endpoint string
	prefix   string // Of its tables' names.
}

// The container must be the one that the server keeps this API's tables in.
func newDynamoClient(container, directory string) *dynamoClient {
	endpoint := container[:strings.LastIndex(container, "/")+1]
	return &dynamoClient{newConnection(), endpoint, strings.ReplaceAll(directory, "/", ".") + "."}
}

func typedNumber(n int64) object { return object{"N": strconv.FormatInt(n, 10)} }

func (c *dynamoClient) send(operation string, body object) (r dynamoReply, v verdict, err error) {
	text, _ := json.Marshal(body)
	req, err := http.NewRequest("POST", c.endpoint, bytes.NewReader(text))
	if err != nil {
		return r, v, err
	}
	req.Header.Set("X-Amz-Target", "DynamoDB_20120810."+operation)
	answer, err := c.exchange(req)
	if *faults && errors.Is(err, syscall.ECONNREFUSED) {
		return r, refused, nil
	}
	if *faults && err != nil {
		return r, unknown, nil
	}
	if err == nil {
		err = json.Unmarshal(answer, &r)
	}
	_, name, _ := strings.Cut(r.Type, "#")
	v = dynamoVerdicts[name]
	if err == nil && (v == "" || !*faults && (v == refused || v == unknown)) {
		err = fmt.Errorf("%s %s: %s", operation, text, answer)
	}
	return r, v, err
}

func (c *dynamoClient) createTables() error {
	for group := 0; group < groupCount; {
		r, v, err := c.send("CreateTable", object{
			"TableName":   c.prefix + tableOfGroup[group],
			"BillingMode": "PAY_PER_REQUEST",
			"KeySchema": []object{
				{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"},
			},
			"AttributeDefinitions": []object{
				{"AttributeName": "pk", "AttributeType": "S"}, {"AttributeName": "sk", "AttributeType": "N"},
			},
		})
		if v == committed && err == nil || strings.HasSuffix(r.Type, "#ResourceInUseException") {
			group++
		} else if err != nil {
			return err
		} else {
			time.Sleep(restAfterFault)
		}
	}
	return nil
}

// A transaction only reads or only writes, names each item once, and neither scans nor moves.
func (c *dynamoClient) fit(req request) request {
	reads := req.Steps[0].Kind == get || req.Steps[0].Kind == scan
	var steps []step
	var named [groupCount][rowsPerGroup]bool
	for _, st := range req.Steps {
		if st.If == odd {
			st.If = large
		}
		if !req.Plain && reads {
			st = step{Kind: get, Group: st.Group, Row: st.Row}
		} else if !req.Plain && (st.Kind == get || st.Kind == scan || st.Kind == move) {
			st = step{Kind: add, Group: st.Group, Row: st.Row, Number: 1}
		}
		if !named[st.Group][st.Row] {
			named[st.Group][st.Row] = true
			steps = append(steps, st)
		}
	}
	return request{Steps: steps, Plain: req.Plain}
}

// members are those that a step has both in a transaction and as a plain request.
func (c *dynamoClient) members(st step) object {
	key := object{"pk": object{"S": nameOfGroup[st.Group]}, "sk": typedNumber(int64(st.Row))}
	m, values := object{"TableName": c.prefix + tableOfGroup[st.Group]}, object{}
	switch st.Kind {
	case put:
		key["n"], m["Item"] = typedNumber(st.Number), key
	case add:
		m["Key"], m["UpdateExpression"], values[":n"] = key, "ADD n :n", typedNumber(st.Number)
	case scan:
		m["KeyConditionExpression"] = "pk = :pk AND sk BETWEEN :first AND :last"
		values = object{":pk": key["pk"], ":first": key["sk"], ":last": typedNumber(int64(st.ToRow - 1))}
		m["ScanIndexForward"] = !st.Reverse
		if st.Limit > 0 {
			m["Limit"] = st.Limit
		}
	default:
		m["Key"] = key
	}
	if st.If != always {
		m["ConditionExpression"] = dynamoConditions[st.If]
	}
	if st.If == large {
		values[":half"] = typedNumber(500_000)
	}
	if len(values) > 0 {
		m["ExpressionAttributeValues"] = values
	}
	return m
}

func (c *dynamoClient) encode(req request) (operation string, body object) {
	first := req.Steps[0]
	if req.Plain && first.Kind == scan {
		return "Query", c.members(first)
	}
	if req.Plain {
		return string(first.Kind) + "Item", c.members(first)
	}
	var actions []object
	for _, st := range req.Steps {
		name := strings.Replace(string(st.Kind), string(check), "ConditionCheck", 1)
		actions = append(actions, object{name: c.members(st)})
	}
	if first.Kind == get {
		return "TransactGetItems", object{"TransactItems": actions}
	}
	return "TransactWriteItems", object{"TransactItems": actions}
}

func (c *dynamoClient) do(req request) (outcome, []string, error) {
	r, v, err := c.send(c.encode(req))
	got := outcome{Verdict: v}
	for i, reason := range r.CancellationReasons {
		if reason.Code != "None" {
			got.FailedStep = i
			break
		}
	}
	if err != nil || v != committed {
		return got, nil, err
	}
	if req.Plain {
		r.Responses = []dynamoReply{r}
	}
	got.Rows = make([][]row, len(req.Steps))
	for i, response := range r.Responses {
		if response.Item != nil {
			response.Items = []dynamoItem{*response.Item}
		}
		for _, it := range response.Items {
			got.Rows[i] = append(got.Rows[i], row{int(it.Sk.N), it.N.N})
		}
	}
	return got, nil, nil
}
