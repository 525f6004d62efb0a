package sim

import "testing"

func TestSessionForgetsOnlyBeyondTheLimit(t *testing.T) {
	const total = HistoryLimit + 5*messagesPerChunk + 3
	var s Session
	for seq := 1; seq <= total; seq++ {
		s.Append([]byte{byte(seq % 251)})
		s.forgetBeyondLimit()
	}
	if held := s.Next() - s.Oldest(); held < HistoryLimit || held >= HistoryLimit+messagesPerChunk {
		t.Errorf("holds %d messages", held)
	}
	for _, seq := range []uint64{s.Oldest(), s.Oldest() + messagesPerChunk - 1, total} {
		if got := s.Message(seq); len(got) != 1 || got[0] != byte(seq%251) {
			t.Errorf("message %d is %v", seq, got)
		}
	}
	for _, seq := range []uint64{0, s.Oldest() - 1, total + 1} {
		if got := s.Message(seq); got != nil {
			t.Errorf("message %d is %v, want none", seq, got)
		}
	}
}
