// Package dialect is cordon under the name of another tool's sandbox, such as bwrap. The
// packages under compat translate the arguments, and this one runs the result with
// cordon's protections: hidden credentials, a scrubbed environment and the guards.
package dialect
