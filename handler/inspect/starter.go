package inspect

import (
	"fmt"
	"io"
	"strings"
)

const interfacePlaceholder = "FILL_IN"

// WriteConfig writes a configuration to start from. Nothing in it comes from a
// capture but addresses and figures.
func (r *Report) WriteConfig(out io.Writer) error {
	if len(r.Channels) == 0 {
		return fmt.Errorf("there is no channel to configure: %s", r.Note)
	}
	var w strings.Builder
	fmt.Fprintf(&w, "# Replace each %s with the interface that receives the group.\n", interfacePlaceholder)
	fmt.Fprintf(&w, "# A capture does not show recovery servers or logins: add those yourself.\nring = %q\n", r.Channels[0].Protocol)
	for _, c := range r.Channels {
		fmt.Fprintf(&w, "\n[[channel]]\nname = %q\nprotocol = %q\n", c.Name, c.Protocol)
		for i, l := range c.Lines {
			spare := either(i > 1, "# ", "") // a channel has two lines at most
			fmt.Fprintf(&w, "%s%s = { group = %q, interface = %q }\n", spare, l.Name, l.Group, interfacePlaceholder)
		}
		for _, l := range c.Loops {
			fmt.Fprintf(&w, "%s = { address = \"udp://%v\", interface = %q }\n", l.Service, l.Group, interfacePlaceholder)
		}
		for _, s := range c.Suggestions {
			fmt.Fprintf(&w, "%s # %s\n", s.setting(), s.Reason)
		}
	}
	_, err := io.WriteString(out, w.String())
	return err
}

func (s Suggestion) setting() string {
	if text, quoted := s.Value.(string); quoted {
		return fmt.Sprintf("%s = %q", s.Key, text)
	}
	return fmt.Sprint(s.Key, " = ", s.Value)
}
