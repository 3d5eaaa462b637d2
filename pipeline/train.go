package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// Train fits a model to a directory with one subdirectory per label, a manifest or a feature file. It warns of sets
// that it cannot use and continues, unless a class is left with none.
func (p *Pipeline) Train(ctx context.Context, path string, options TrainOptions) (*Model, error) {
	spec, err := lookupTrainableHead(cmp.Or(options.Head, DefaultHead))
	if err != nil {
		return nil, err
	}
	if _, unused := spec.FilterOptions(options.getHeadOptions()); len(unused) > 0 {
		return nil, newOptionError("the head %s does not use %s", spec.Name, unused[0])
	}
	if spec.NeedsPixels {
		options.Backbone = cmp.Or(options.Backbone, PixelsBackbone)
	}
	if err := options.validateForHead(spec); err != nil {
		return nil, err
	}

	info, data, err := p.readTrainingData(ctx, path, spec, options)
	if err != nil {
		return nil, err
	}
	model := &Model{info: info}
	model.contents.TrainingHashes = p.addTrainingHashes(nil, data.sources)
	if options.Finetune.ChangesBackbone() {
		if err := p.finetuneBackbone(ctx, data, options); err != nil {
			return nil, err
		}
		model.info.Extraction = data.settings
	}
	augmentedCount := options.countAugmentedPerClass(data.settings)
	if err := p.augmentFrames(ctx, data, gallery.ListFramesByClass(data.sets), augmentedCount); err != nil {
		return nil, err
	}

	model.info.Format = modelfile.FormatVersion
	model.info.Head = spec.Name
	model.info.Seed = options.Seed
	request := p.newTrainingRequest(model.info, data.sets)
	request.Options = options.getHeadOptions()
	if err := p.trainHead(ctx, model, request, nil); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}

// readTrainingData extracts labeled data. The [Info] describes its classes and features, and has no head.
func (p *Pipeline) readTrainingData(
	ctx context.Context, path string, spec head.Spec, options TrainOptions,
) (Info, *trainingData, error) {
	listed, err := dataset.ReadLabeled(path)
	if err != nil {
		return Info{}, nil, err
	}
	p.reportWarnings(listed.Warnings...)
	classes, err := listTrainingClasses(listed)
	if err != nil {
		return Info{}, nil, err
	}
	if spec.NeedsPixels && listed.Features != nil && listed.Features.Shape.X == 0 {
		err := fmt.Errorf("%s: the head %s needs rows that are images", path, spec.Name)
		return Info{}, nil, hint.Add(err, "give the file an array shape, with their height and width")
	}
	info, err := p.resolveFeatureSpec(ctx, listed, options.FeatureOptions)
	if err != nil {
		return Info{}, nil, err
	}
	if options.Finetune.ChangesBackbone() {
		if err := checkTunable(listed, info.Extraction); err != nil {
			return Info{}, nil, err
		}
	}

	data, err := p.extractTrainingSets(ctx, listed.Sets, classes, info.Extraction, options.Crops)
	if err != nil {
		return Info{}, nil, err
	}
	gallery.CountSets(classes, data.sets)
	info.Classes = classes
	info.Extraction = data.settings
	info.Skipped = data.skippedCount
	return info, data, checkClassesHaveSets(listed, classes, data.settings)
}

// newTrainingRequest has no hyperparameters, and asks for no validation.
func (p *Pipeline) newTrainingRequest(info Info, sets []gallery.Set) head.Request {
	request := head.Request{Sets: sets, Seed: info.Seed, Threads: p.options.Threads, StartStage: p.stages.StartStage}
	if info.Extraction != nil {
		request.InputSize = info.Extraction.GetInputSize()
		request.IsPixels = info.Extraction.Backbone == PixelsBackbone
	}
	return request
}

// trainHead gives a new model its head, open-set rule and samples. previousRule is that of request.Previous, if any.
func (p *Pipeline) trainHead(ctx context.Context, model *Model, request head.Request, previousRule openset.Rule) error {
	defer p.reportStageTimes()
	// Fine-tuned convolutions have seen every frame, so none can be held out.
	request.Validate = !model.info.isFinetuned()
	request.Progress = p.newProgressReporter("training")
	spec, _ := head.LookupSpec(model.info.Head)
	start := time.Now()
	result, err := spec.Trainer.Train(ctx, request)
	if err != nil {
		return err
	}
	p.options.Observer.Detail(fmt.Sprintf("trained the head in %.2f s", time.Since(start).Seconds()))
	if err := model.setHead(result.Head, request.Sets); err != nil {
		return err
	}
	if request.Validate {
		model.info.HeldOut = result.HeldOut
	}

	settings := openset.RuleSettings{ValidationScores: result.ValidationScores}
	if result.HasReusedValidation {
		settings.ReusedCalibration = previousRule.GetCalibration()
	} else {
		model.info.FramesSinceValidation = 0
	}
	return p.fitOpenSetRule(ctx, model, request.Sets, settings)
}

func (p *Pipeline) fitOpenSetRule(
	ctx context.Context, model *Model, sets []gallery.Set, settings openset.RuleSettings,
) error {
	defer p.stages.StartStage("open-set")()
	settings.Threads = p.options.Threads
	rule, err := head.FitOpenSetRule(ctx, model.contents.Head, sets, settings)
	model.contents.OpenSetRule = rule
	return err
}
