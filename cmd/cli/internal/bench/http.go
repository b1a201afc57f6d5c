package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// HTTP is the name of the transport that has no frames, and its scheme.
const HTTP = "http"

// httpChannel uses the JSON form of Iggy's clients, with payloads in base64.
type httpChannel struct {
	client          *http.Client
	token, messages string
	partition       uint32
	count           int
	batch           []byte
}

type httpMessage struct {
	Header struct {
		Offset uint64 `json:"offset"`
	} `json:"header,omitzero"`
	Payload []byte `json:"payload"`
}

type httpSend struct {
	Partitioning struct {
		Kind  string `json:"kind"`
		Value []byte `json:"value"`
	} `json:"partitioning"`
	Messages []httpMessage `json:"messages"`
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

func openHTTP(ctx context.Context, api, password string, at place, load Load) (channel, error) {
	send := httpSend{Messages: make([]httpMessage, load.Batch)}
	send.Partitioning.Kind, send.Partitioning.Value = "partition_id", binary.LittleEndian.AppendUint32(nil, at.partition)
	for i := range send.Messages {
		send.Messages[i].Payload = make([]byte, load.Size)
		rand.Read(send.Messages[i].Payload)
	}
	batch, err := json.Marshal(send)
	if err != nil {
		return nil, err
	}
	c := &httpChannel{
		client:   &http.Client{Transport: &http.Transport{}}, // its own connection, and no proxy
		messages: api + "/streams/" + at.stream + "/topics/" + at.topic + "/messages", partition: at.partition, count: load.Batch, batch: batch,
	}
	reply, err := c.call(ctx, http.MethodPost, api+"/users/login", fmt.Appendf(nil, `{"username":"galgo","password":%q}`, password))
	if err != nil {
		c.close()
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

func (c *httpChannel) send(ctx context.Context) (uint64, error) {
	reply, err := c.call(ctx, http.MethodPost, c.messages, c.batch)
	if err != nil {
		return 0, err
	}
	if len(reply.Confirmations) != 1 {
		return 0, fmt.Errorf("a send got %d confirmations", len(reply.Confirmations))
	}
	return reply.Confirmations[0].BaseOffset, nil
}

func (c *httpChannel) poll(ctx context.Context, offset uint64) (polled, error) {
	reply, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s?partition_id=%d&value=%d&count=%d", c.messages, c.partition, offset, c.count), nil)
	if err != nil || len(reply.Messages) == 0 {
		return polled{}, err
	}
	last := &reply.Messages[len(reply.Messages)-1]
	return polled{uint64(len(reply.Messages)), reply.Messages[0].Header.Offset, last.Header.Offset, len(last.Payload)}, nil
}

func (c *httpChannel) close() { c.client.CloseIdleConnections() }
