package parallel

// Semaphore limits concurrent work. As a CPU limiter, a goroutine holds a slot while it computes, in Go or in
// native code, and none while it waits for another goroutine.
type Semaphore chan struct{}

// Slot is proof that its holder has acquired the semaphore. It must stay with one goroutine.
type Slot struct{ semaphore Semaphore }

// NewSemaphore returns a semaphore with [ResolveThreadCount](limit) slots.
func NewSemaphore(limit int) Semaphore { return make(Semaphore, ResolveThreadCount(limit)) }

// GetCapacity returns the number of slots.
func (s Semaphore) GetCapacity() int { return cap(s) }

// Acquire waits for a slot. The caller must release it once.
func (s Semaphore) Acquire() Slot {
	s <- struct{}{}
	return Slot{s}
}

// RunAcquired runs work while it holds a slot.
func (s Semaphore) RunAcquired(work func()) {
	defer s.Acquire().Release()
	work()
}

// Release frees the slot.
func (s Slot) Release() { <-s.semaphore }

// RunReleased frees the slot for the duration of wait, and acquires it again.
func (s Slot) RunReleased(wait func()) {
	s.Release()
	defer s.semaphore.Acquire()
	wait()
}
