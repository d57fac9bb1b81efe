package specs

// Borrow has been renamed to BindHostDir.
func (s *Spec) Borrow(dir string) { s.BindHostDir(dir) }

// OptionHold has been renamed to OptionReview.
const OptionHold = OptionReview
