package job

// GetVisibleFailure returns the job's failure as users may see it, or nil.
func (j *Job) GetVisibleFailure() *Failure { return j.Failure.MaskStepFailure(j.Masked) }

// MaskStepFailure returns f, masked if isJobMasked and a step raised it. f may be nil.
func (f *Failure) MaskStepFailure(isJobMasked bool) *Failure {
	if f != nil && isJobMasked && f.Step != "" {
		return f.Mask()
	}
	return f
}
