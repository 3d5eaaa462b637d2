package extract

import (
	"slices"
	"sync"
	"time"

	"github.com/setspan/setspan/internal/media"
)

// decoderPool keeps videos open from one window to a later one. A video that cannot seek would otherwise be
// decoded from its start for each window.
type decoderPool struct {
	capacity int
	mutex    sync.Mutex
	// idle is ordered from oldest to newest.
	idle []idleDecoder
}

type idleDecoder struct {
	path     string
	position time.Duration
	video    *media.Video
}

// takeDecoder removes and returns the decoder of path that is nearest before timestamp, or nil.
func (p *decoderPool) takeDecoder(path string, timestamp time.Duration) *media.Video {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	best := -1
	for i, decoder := range p.idle {
		isUsable := decoder.path == path && decoder.position <= timestamp
		if isUsable && (best < 0 || decoder.position > p.idle[best].position) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	video := p.idle[best].video
	p.idle = slices.Delete(p.idle, best, best+1)
	return video
}

// putDecoder takes ownership of video, and closes the oldest decoder if the pool is full.
func (p *decoderPool) putDecoder(path string, position time.Duration, video *media.Video) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, idleDecoder{path: path, position: position, video: video})
	if len(p.idle) > p.capacity {
		p.idle[0].video.Close()
		p.idle = p.idle[1:]
	}
}

func (p *decoderPool) closeDecoders() {
	for _, decoder := range p.idle {
		decoder.video.Close()
	}
}
