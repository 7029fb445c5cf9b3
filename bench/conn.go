package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"strconv"
	"time"
)

// A conn speaks just enough HTTP/1.1. It shares the cores with what it measures,
// and net/http's client would cost as much as the upstream does.
type conn struct {
	net.Conn
	host    string
	in      *bufio.Reader
	request []byte
	answer  bytes.Buffer
}

func dial(address string, deadline time.Time) (*conn, error) {
	socket, err := net.DialTimeout("tcp", address, time.Until(deadline))
	if err != nil {
		return nil, err
	}
	_ = socket.SetDeadline(deadline) // fails only on a closed socket
	return &conn{Conn: socket, host: address, in: bufio.NewReader(socket)}, nil
}

// do sends a request, and fails unless the answer is the right one.
func (c *conn) do(x exchange, wantStatus int) error {
	method := "POST "
	if x.body == "" {
		method = "GET "
	}
	c.request = c.request[:0]
	authorization := "\r\nAuthorization: Bearer "
	if x.token == "" {
		authorization = ""
	}
	for _, part := range [...]string{
		method, x.path, " HTTP/1.1\r\nHost: ", c.host, authorization, x.token,
		"\r\nContent-Type: application/json\r\nContent-Length: ", strconv.Itoa(len(x.body)), "\r\n", x.headers, "\r\n", x.body,
	} {
		c.request = append(c.request, part...)
	}
	if _, err := c.Write(c.request); err != nil {
		return err
	}
	status, length, err := c.readHead()
	if err == nil {
		err = c.readBody(length)
	}
	if err != nil {
		return err
	}
	if answer := c.answer.Bytes(); status != wantStatus || !bytes.Contains(answer, []byte(x.want[0])) || !bytes.Contains(answer, []byte(x.want[1])) {
		return fmt.Errorf("wrong answer from %s: got %d %.500s; want %d with %s", x.path, status, bytes.TrimSpace(answer), wantStatus, x.want)
	}
	return nil
}

// readHead returns a length of -1 for a chunked body.
func (c *conn) readHead() (status, length int, err error) {
	for length = -1; ; {
		line, err := c.in.ReadSlice('\n')
		if line = bytes.TrimSpace(line); err != nil || len(line) == 0 {
			return status, length, err
		}
		if rest, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); ok {
			status, err = strconv.Atoi(string(rest[:min(3, len(rest))]))
		} else if rest, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, err = strconv.Atoi(string(rest))
		}
		if err != nil {
			return 0, 0, err
		}
	}
}

func (c *conn) readBody(length int) error {
	c.answer.Reset()
	if length >= 0 {
		_, err := io.CopyN(&c.answer, c.in, int64(length))
		return err
	}
	_, err := c.answer.ReadFrom(httputil.NewChunkedReader(c.in))
	_, endErr := c.in.Discard(len("\r\n"))
	return errors.Join(err, endErr)
}
