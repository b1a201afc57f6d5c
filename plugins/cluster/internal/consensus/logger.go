package consensus

import "fmt"

// raftLogger keeps raft's own account, which is too much for thousands of
// groups, to the debug level.
type raftLogger struct{ g *group }

func (l raftLogger) debugf(format string, v []any) {
	if l.g.node.config.Logger.IsDebug() {
		l.g.logger().Debug(fmt.Sprintf(format, v...))
	}
}

func (raftLogger) Debug(...any)                       {}
func (raftLogger) Debugf(string, ...any)              {}
func (l raftLogger) Info(v ...any)                    { l.debugf("%v", v) }
func (l raftLogger) Infof(format string, v ...any)    { l.debugf(format, v) }
func (l raftLogger) Warning(v ...any)                 { l.debugf("%v", v) }
func (l raftLogger) Warningf(format string, v ...any) { l.debugf(format, v) }
func (l raftLogger) Error(v ...any)                   { l.g.logger().Error(fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.Error(fmt.Sprintf(format, v...)) }
func (l raftLogger) Fatal(v ...any)                   { l.Panic(v...) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panicf(format string, v ...any)   { l.Panic(fmt.Sprintf(format, v...)) }

func (l raftLogger) Panic(v ...any) {
	l.Error(v...)
	panic(fmt.Sprint(v...))
}
