package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

// HTTP is the name of the transport that has no frames, and its scheme.
const HTTP = "http"

// httpChannel uses the JSON form of Iggy's clients, with payloads in base64.
type httpChannel struct {
	client          *http.Client
	token, messages string
	count           int
	// batch is the JSON of its messages.
	batch []byte
	// bodies has a whole send for each partition that was used.
	bodies map[int][]byte
}

type httpMessage struct {
	Header struct {
		Offset uint64 `json:"offset"`
	} `json:"header,omitzero"`
	Payload []byte `json:"payload"`
}

// httpReply has the members of all three replies.
type httpReply struct {
	AccessToken struct {
		Token string `json:"token"`
	} `json:"access_token"`
	Confirmations []struct {
		BaseOffset uint64 `json:"base_offset"`
	} `json:"confirmations"`
	Messages []httpMessage `json:"messages"`
}

func openHTTP(ctx context.Context, api, password, stream string, shape load.Shape) (load.Channel, error) {
	messages := make([]httpMessage, shape.Batch)
	for i := range messages {
		messages[i].Payload = make([]byte, shape.Size)
		rand.Read(messages[i].Payload)
	}
	batch, err := json.Marshal(messages)
	if err != nil {
		return nil, err
	}
	c := &httpChannel{
		client:   &http.Client{Transport: &http.Transport{}}, // its own connection, and no proxy
		messages: api + "/streams/" + stream + "/topics/" + topic + "/messages", count: shape.Batch, batch: batch, bodies: map[int][]byte{},
	}
	reply, err := c.call(ctx, http.MethodPost, api+"/users/login", fmt.Appendf(nil, `{"username":"galgo","password":%q}`, password))
	if err != nil {
		c.Close()
		return nil, err
	}
	c.token = reply.AccessToken.Token
	return c, nil
}

func (c *httpChannel) call(ctx context.Context, method, url string, body []byte) (reply httpReply, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return reply, fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(text))
	}
	return reply, json.Unmarshal(text, &reply)
}

func (c *httpChannel) Send(ctx context.Context, partition int) (uint64, error) {
	if c.bodies[partition] == nil {
		id := base64.StdEncoding.EncodeToString(binary.LittleEndian.AppendUint32(nil, uint32(partition)))
		c.bodies[partition] = fmt.Appendf(nil, `{"partitioning":{"kind":"partition_id","value":%q},"messages":%s}`, id, c.batch)
	}
	reply, err := c.call(ctx, http.MethodPost, c.messages, c.bodies[partition])
	if err != nil {
		return 0, err
	}
	if len(reply.Confirmations) != 1 {
		return 0, fmt.Errorf("a send got %d confirmations", len(reply.Confirmations))
	}
	return reply.Confirmations[0].BaseOffset, nil
}

func (c *httpChannel) Poll(ctx context.Context, partition int, offset uint64) (load.Polled, error) {
	reply, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s?partition_id=%d&value=%d&count=%d", c.messages, partition, offset, c.count), nil)
	if err != nil || len(reply.Messages) == 0 {
		return load.Polled{}, err
	}
	last := &reply.Messages[len(reply.Messages)-1]
	return load.Polled{Count: uint64(len(reply.Messages)), First: reply.Messages[0].Header.Offset, Last: last.Header.Offset, LastSize: len(last.Payload)}, nil
}

func (c *httpChannel) Close() { c.client.CloseIdleConnections() }
