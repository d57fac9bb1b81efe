package tree

import "os"

// A directory is one that a scan has open.
type directory struct{ root *os.Root }

func openTop(path string) (*directory, error) { return newDirectory(OpenDir(path)) }

func newDirectory(root *os.Root, err error) (*directory, error) {
	if err != nil {
		return nil, err
	}
	return &directory{root: root}, nil
}

// open opens the subdirectory that n describes.
func (d *directory) open(n *Node) (*directory, error) {
	return newDirectory(OpenSubdir(d.root, n.Name))
}

// describe is NodeOf for an entry.
func (d *directory) describe(name string) (Node, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return Node{}, err
	}
	return NodeOf(info), nil
}

func (d *directory) readLink(name string) (string, error) { return d.root.Readlink(name) }

func (d *directory) names() ([]string, error) {
	file, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

func (d *directory) close() { d.root.Close() }
