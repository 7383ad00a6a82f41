package main

import (
	"io"
	"net/http"
	"time"
)

// Two groups share a table, and two share a name.
var (
	tableOfGroup = [groupCount]string{"left", "left", "right"}
	nameOfGroup  = [groupCount]string{"a", "b", "a"}
)

type object = map[string]interface{}

// client speaks one API on one connection. It never sends a request twice.
type client interface {
	createTables() error
	// fit returns a request that the API can express, made of that one's steps.
	fit(request) request
	// do returns the request's outcome and, if it committed, a ReadToken for each step that has one.
	do(request) (outcome, []string, error)
	close()
}

type connection struct{ http http.Client }

func newConnection() connection {
	return connection{http.Client{Transport: &http.Transport{}, Timeout: 2 * time.Minute}}
}

// exchange returns the body of the reply.
func (c *connection) exchange(req *http.Request) ([]byte, error) {
	response, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (c *connection) close() { c.http.CloseIdleConnections() }
