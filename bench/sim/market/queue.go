package market

type order struct {
	id    uint64
	buy   bool
	price int64
	size  int64
	place int // in its queue
}

func (o *order) isStub() bool { return o.price == lowStub || o.price == highStub }

// queue is a heap of one side's orders, with the next to trade on top.
type queue []*order

func (q queue) Len() int { return len(q) }

func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	if a.price == b.price {
		return a.id < b.id
	}
	return (a.price > b.price) == a.buy
}

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i, j
}

func (q *queue) Push(item any) {
	o := item.(*order)
	o.place = len(*q)
	*q = append(*q, o)
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
