"""Generates the benchmarks' videos and photos from the GRID corpus. Existing files are reused."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

CLIP_COUNT = 100
PHOTO_COUNT = 100
# The other photos are hard links to these.
DISTINCT_PHOTO_COUNT = 10
# A segment starts with a key frame, and every video repeats one segment.
SEGMENT_SECONDS = 9
SEGMENT_FRAME_COUNT = 225
SEGMENTS_PER_VIDEO = 9
VIDEO_FRAME_COUNT = SEGMENTS_PER_VIDEO * SEGMENT_FRAME_COUNT


@dataclass(frozen=True)
class Inputs:
    """The paths of the generated files. Each shows a GRID speaker, and all videos are H.264."""

    training_directory: Path
    # Both are keyed by resolution, such as "288p".
    segments: dict[str, Path]
    videos: dict[str, Path]
    clips: list[Path]
    # Keyed by duration in minutes.
    long_videos: dict[int, Path]
    photo_directory: Path
    portrait: Path


def run_ffmpeg(output_path: Path, *arguments: object) -> Path:
    """Writes output_path atomically and without audio, unless it exists. Returns output_path."""
    if output_path.exists():
        return output_path
    output_path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = output_path.with_name("." + output_path.name)
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *arguments, "-an", temporary_path]
    subprocess.run([str(argument) for argument in command], check=True)
    temporary_path.rename(output_path)
    return output_path


def repeat_video(output_path: Path, video: Path, repeat_count: int) -> Path:
    return run_ffmpeg(output_path, "-stream_loop", repeat_count - 1, "-i", video, "-c", "copy")


def list_test_videos(grid_directory: Path) -> list[Path]:
    return sorted((grid_directory / "test").glob("*/*"))


def generate_clips(grid_directory: Path, output_directory: Path) -> list[Path]:
    """Returns CLIP_COUNT clips at 360×288."""
    sources = list_test_videos(grid_directory)
    video_filter = "scale=288:288,pad=360:288:-1:-1,setsar=1"
    clips = []
    for index in range(CLIP_COUNT):
        # Each reuse of a source has another quality, so no two clips have the same cache key.
        reuse_count, source_index = divmod(index, len(sources))
        encoder_options = ("-vf", video_filter, "-crf", 21 + reuse_count, "-preset", "faster")
        path = output_directory / "clips" / f"{index}.mp4"
        clips.append(run_ffmpeg(path, "-i", sources[source_index], *encoder_options))
    return clips


def generate_segment(source: Path, output_directory: Path, width: int, height: int) -> Path:
    video_filter = f"scale=-2:{height},pad={width}:{height}:-1:-1,setsar=1,setpts=N/25/TB"
    output_options = ("-vf", video_filter, "-frames:v", SEGMENT_FRAME_COUNT)
    path = output_directory / f"{height}p-segment.mp4"
    return run_ffmpeg(path, "-stream_loop", 3, "-i", source, *output_options)


def generate_photos(grid_directory: Path, output_directory: Path) -> Path:
    """Returns a directory of PHOTO_COUNT JPEG files at 4000×3000."""
    photo_directory = output_directory / "photos"
    sources = list_test_videos(grid_directory)
    # The noise gives an upscaled frame the file size of a camera's photo, about 3 MB.
    output_options = ("-vf", "scale=4000:3000,noise=alls=11:allf=t", "-q:v", 3, "-frames:v", 1)
    for index in range(PHOTO_COUNT):
        path = photo_directory / f"{index}.jpg"
        if index < DISTINCT_PHOTO_COUNT:
            run_ffmpeg(path, "-i", sources[index], *output_options)
        elif not path.exists():
            path.hardlink_to(photo_directory / f"{index % DISTINCT_PHOTO_COUNT}.jpg")
    return photo_directory


def generate_inputs(grid_directory: Path, output_directory: Path) -> Inputs:
    source = min((grid_directory / "full-frame").iterdir())
    segments = {
        "288p": generate_segment(source, output_directory, 360, 288),
        "1080p": generate_segment(source, output_directory, 1920, 1080),
    }
    videos = {}
    for resolution, segment in segments.items():
        path = output_directory / f"{resolution}.mp4"
        videos[resolution] = repeat_video(path, segment, SEGMENTS_PER_VIDEO)
    long_videos = {}
    for minutes in (10, 60):
        path = output_directory / f"{minutes}min.mp4"
        long_videos[minutes] = repeat_video(path, segments["288p"], 60 * minutes // SEGMENT_SECONDS)
    portrait_path = output_directory / "portrait.jpg"
    return Inputs(
        training_directory=grid_directory / "train",
        segments=segments,
        videos=videos,
        clips=generate_clips(grid_directory, output_directory),
        long_videos=long_videos,
        photo_directory=generate_photos(grid_directory, output_directory),
        portrait=run_ffmpeg(portrait_path, "-i", source, "-q:v", 2, "-frames:v", 1),
    )
