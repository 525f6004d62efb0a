package live

import "github.com/twinfeed/twinfeed/handler/config"

// GarbageBytes is how much garbage a handler of lines lets gather.
const GarbageBytes = garbageAllowance

// Shards groups channels as [Open] would, without opening anything.
func Shards(channels []config.Channel) (shards [][]*config.Channel) {
	placed := map[placement]int{}
	for i := range channels {
		c := &channels[i]
		at, known := placed[placementOf(c)]
		if !known {
			at = len(shards)
			placed[placementOf(c)], shards = at, append(shards, nil)
		}
		shards[at] = append(shards[at], c)
	}
	return shards
}

// TryCPU returns an error if this process could not pin a shard to a cpu. It runs there for a moment.
func TryCPU(cpu int) error { return tryCPU(cpu) }
