package plan

import "slices"

// AddedMasks describes the data of one plan that a later plan of its recipe masks.
type AddedMasks struct {
	// HasTrigger is set if the later plan masks the event.
	HasTrigger bool
	// Steps are steps of the earlier plan.
	Steps []*Step
}

// IsEmpty reports whether the later plan masks nothing more.
func (m AddedMasks) IsEmpty() bool { return !m.HasTrigger && len(m.Steps) == 0 }

// HasMasks reports whether the trigger or a step is masked.
func (p *Plan) HasMasks() bool {
	return p.Trigger.Masked || slices.ContainsFunc(p.All, func(step *Step) bool { return step.Masked })
}

// FindAddedMasks compares p with later by step key. If later adds any mask, the steps that it
// lacks are included too, since each may have been renamed or may have read the masked data.
func (p *Plan) FindAddedMasks(later *Plan) AddedMasks {
	added := AddedMasks{HasTrigger: later.Trigger.Masked && !p.Trigger.Masked}
	wasMasked, isMasked := p.indexMasks(), later.indexMasks()
	addsMask := added.HasTrigger || slices.ContainsFunc(later.All, func(step *Step) bool { return step.Masked && !wasMasked[step.Key] })
	for _, step := range p.All {
		masked, exists := isMasked[step.Key]
		if addsMask && !step.Masked && (masked || !exists) {
			added.Steps = append(added.Steps, step)
		}
	}
	return added
}

// indexMasks returns Step.Masked by step key.
func (p *Plan) indexMasks() map[string]bool {
	masks := make(map[string]bool, len(p.All))
	for _, step := range p.All {
		masks[step.Key] = step.Masked
	}
	return masks
}
