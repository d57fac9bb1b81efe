// Package patch reads and applies the patches that agents write for apply_patch.
//
// # Patches
//
//   - Move to, the text after @@ and End of File are optional. That text is a line to pass before the search. A chunk
//     is found exactly if it can be, and else ignoring blanks at the lines' ends, and then typographic punctuation.
//     One that only adds goes at the file's end.
//   - All files change, or none. Only SIGKILL or a crash can leave a patch half done. Patches to one file wait for
//     each other.
//   - A yes widens nothing, so a patch beyond the writable folders needs --write, or a retry. One whose working
//     folder is missing fails.
//   - Adding or moving onto a file that exists is an error, unless the patch deletes that first.
//   - A file keeps its mode, its byte order mark, its encoding if that is UTF-16, and each line's ending. New lines
//     get the ending that most have. A missing last line break is added only if the patch changes that line or adds
//     after it.
//   - A patch that is malformed, does not fit or is past the limits fails with status 1.
package patch
