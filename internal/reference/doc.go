// Package reference has the tests that write the manual's pages on JSON and on the defaults, from the code's own
// types and tables. `make docs` runs them. Package cli writes the pages on flags, keys and codes in the same way.
package reference
