package tree

import "io/fs"

// hasChangeTime is false, since Stamp.Changed is only the time of the last write.
const hasChangeTime = false

func (n *Node) addSystemInfo(fs.FileInfo) { n.Changed = n.Modified }

const nonBlocking = 0
