package report

import (
	"context"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline"
)

// maxTimelineThumbnails bounds the file size of a scan's report.
const maxTimelineThumbnails = 2000

// Timeline collects the tracks of a scan for a report. The zero value is an empty timeline.
type Timeline struct {
	videos []*videoTimeline
}

type videoTimeline struct {
	Name string
	// ErrorMessage is set if the scan of the video failed or found no face.
	ErrorMessage string
	Tracks       []*track
	// axisEnd is the latest end of any track.
	axisEnd time.Duration
}

type track struct {
	pipeline.Appearance
	Thumbnail template.URL
}

// timelineRow is the tracks of one label in one video. Label is empty for unknown faces.
type timelineRow struct {
	Label  string
	Tracks []*track
}

// Add appends one result of [pipeline.Pipeline.Scan]. Results must be added in the order in which it yields them.
func (t *Timeline) Add(appearance pipeline.Appearance) {
	if t.isStartOfVideo(appearance) {
		t.videos = append(t.videos, &videoTimeline{Name: appearance.Input})
	}
	video := t.videos[len(t.videos)-1]
	if appearance.Err != nil {
		video.ErrorMessage = appearance.Err.Error()
		return
	}
	video.Tracks = append(video.Tracks, &track{Appearance: appearance})
	video.axisEnd = max(video.axisEnd, appearance.End)
}

// isStartOfVideo also checks the track number, because one file can be scanned twice in succession.
func (t *Timeline) isStartOfVideo(appearance pipeline.Appearance) bool {
	return len(t.videos) == 0 || t.videos[len(t.videos)-1].Name != appearance.Input || appearance.Track == 1
}

// Write reads a thumbnail of each track from the media, and writes the report to path. modelName is only displayed.
func (t *Timeline) Write(ctx context.Context, path, modelName string, model *pipeline.Model) error {
	var tracks []*track
	for _, video := range t.videos {
		tracks = append(tracks, video.Tracks...)
	}
	sampledTracks := sampling.SampleUniformly(tracks, maxTimelineThumbnails)
	parallel.ForEach(len(sampledTracks), 0, func(i int) {
		// Used has one frame, from the middle of the track.
		thumbnails := CreateThumbnails(ctx, *model.Info().Extraction, sampledTracks[i].Used)
		if len(thumbnails) > 0 {
			sampledTracks[i].Thumbnail = thumbnails[0]
		}
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	return writePage(path, page{
		Title: "Scan timeline",
		Properties: []property{
			{"Model", modelName},
			{"Videos", strconv.Itoa(len(t.videos))},
			{"Tracks", strconv.Itoa(len(tracks))},
		},
		Videos: t.videos,
	})
}

// GroupTracksByLabel returns one row per label in natural order, followed by the row of unknown faces.
func (v *videoTimeline) GroupTracksByLabel() []timelineRow {
	tracksByLabel := map[string][]*track{}
	for _, videoTrack := range v.Tracks {
		tracksByLabel[videoTrack.Label] = append(tracksByLabel[videoTrack.Label], videoTrack)
	}
	var rows []timelineRow
	for _, label := range slices.SortedFunc(maps.Keys(tracksByLabel), dataset.CompareNatural) {
		if label != "" {
			rows = append(rows, timelineRow{Label: label, Tracks: tracksByLabel[label]})
		}
	}
	if unknownTracks, ok := tracksByLabel[""]; ok {
		rows = append(rows, timelineRow{Tracks: unknownTracks})
	}
	return rows
}

// ListAxisTicks returns the start, the middle and the end of the time axis.
func (v *videoTimeline) ListAxisTicks() []time.Duration {
	return []time.Duration{0, v.axisEnd / 2, v.axisEnd}
}

// FormatAxisFraction returns duration as a CSS percentage of the time axis.
func (v *videoTimeline) FormatAxisFraction(duration time.Duration) template.CSS {
	return template.CSS(fmt.Sprintf("%.3f%%", 100*duration.Seconds()/v.axisEnd.Seconds()))
}

// GetDuration returns End − Start.
func (t *track) GetDuration() time.Duration { return t.End - t.Start }

// FormatTimestamp returns timestamp as H:MM:SS.s, rounded to a tenth of a second.
func FormatTimestamp(timestamp time.Duration) string {
	const resolution = 100 * time.Millisecond
	rounded := timestamp.Round(resolution)
	hours := rounded / time.Hour
	minutes := rounded % time.Hour / time.Minute
	seconds := rounded % time.Minute / time.Second
	tenths := rounded % time.Second / resolution
	return fmt.Sprintf("%d:%02d:%02d.%d", hours, minutes, seconds, tenths)
}
