package v1beta2

// Hub marks v1beta2 as the version through which others are converted.
func (*RKE2Config) Hub() {}

// Hub marks v1beta2 as the version through which others are converted.
func (*RKE2ConfigTemplate) Hub() {}
