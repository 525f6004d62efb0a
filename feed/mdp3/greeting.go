package mdp3

import "github.com/twinfeed/twinfeed/feed"

var _ feed.Greeter = (*replay)(nil)

func (r *replay) Greeting() []byte { return r.logon }

func (r *replay) Welcomed(data []byte) (bool, error) {
	for !r.accepted {
		used, err := r.Hear(data, &feed.Reply{})
		if used == 0 || err != nil {
			return false, err
		}
		data = data[used:]
	}
	return true, nil
}
