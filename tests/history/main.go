// Command history records concurrent requests to a Sheaf server, and checks with Porcupine that
// they are strictly serializable. It prints a summary as JSON.
// tests/api/transactions/test_history.py runs it.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
)

// The checker's work grows steeply with the number of requests in flight.
const workerCount = 6

var (
	container  = flag.String("container", "", "the container's URL on each server, with commas between")
	directory  = flag.String("directory", "", "a new directory in it, for the tables")
	accessKey  = flag.String("access-key", "any", "the server's access key")
	rounds     = flag.Int("rounds", 10, "how many histories to record, unless one is illegal")
	requests   = flag.Int("requests", 100, "how many requests each client makes in a history")
	seed       = flag.Int64("seed", 1, "decides the requests, though not their timing")
	crossGroup = flag.Bool("cross-group", false, "use three groups of two tables, not one group")
	dynamoDB   = flag.Bool("dynamodb", false, "use the DynamoDB API, which needs a server without keys")
	faults     = flag.Bool("faults", false, "expect failures, and record until standard input ends")
	drawing    = flag.String("drawing", "history.html", "where to draw an illegal history")
)

type summary struct {
	Serializable bool
	Rounds       int
	// How often each sort of request met each verdict.
	Counts map[string]int
}

func (s *summary) count(history []porcupine.Operation) {
	for _, operation := range history {
		sort, req := "transaction", operation.Input.(request)
		if req.Plain {
			sort = "plain " + string(req.Steps[0].Kind)
		} else if len(req.Premises) > 0 {
			sort = "guarded transaction"
		}
		s.Counts[sort+": "+string(operation.Output.(outcome).Verdict)]++
	}
}

func recordHistory(directory string, seeds *rand.Rand) ([]porcupine.Operation, error) {
	workers, epoch := make([]worker, workerCount), time.Now()
	servers := strings.Split(*container, ",")
	for id := range workers {
		server := servers[id%len(servers)]
		var api client = &v3ioClient{newConnection(), server, directory, *accessKey}
		if *dynamoDB {
			api = newDynamoClient(server, directory)
		}
		workers[id] = worker{
			id:         id,
			client:     api,
			random:     rand.New(rand.NewSource(seeds.Int63())),
			crossGroup: *crossGroup,
			epoch:      epoch,
		}
	}
	if err := workers[0].client.createTables(); err != nil {
		return nil, err
	}
	done := make(chan error, workerCount)
	for id := range workers {
		go func(w *worker) { done <- w.run(*requests) }(&workers[id])
	}
	for range workers {
		if err := <-done; err != nil {
			return nil, err
		}
	}
	var history []porcupine.Operation
	for _, w := range workers {
		history = append(history, w.history...)
	}
	return history, nil
}

func main() {
	flag.Parse()
	if *container == "" || *directory == "" {
		log.Fatal("give -container and -directory; -help lists the flags")
	}
	seeds := rand.New(rand.NewSource(*seed))
	result := summary{Serializable: true, Counts: map[string]int{}}
	var inputEnded atomic.Bool
	if *faults {
		*rounds = math.MaxInt
		go func() {
			io.Copy(io.Discard, os.Stdin)
			inputEnded.Store(true)
		}()
	}
	for ; result.Serializable && result.Rounds < *rounds && !inputEnded.Load(); result.Rounds++ {
		history, err := recordHistory(fmt.Sprintf("%s/%d", *directory, result.Rounds), seeds)
		if err != nil {
			log.Fatal(err)
		}
		result.count(history)
		verdict, details := porcupine.CheckOperationsVerbose(model, history, 0)
		if verdict != porcupine.Ok {
			result.Serializable = false
			if err := porcupine.VisualizePath(model, details, *drawing); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}
