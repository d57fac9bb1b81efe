package undo

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// An Inspector's places are scanned whole, like small roots. They are many and mostly missing, so their scans are
// saved as one tree, whose entries have paths for names.

// placesRoot stands for that tree where a root's path would.
const placesRoot = "places"

// maxPlaceNodes bounds the files of one place as a Run begins. A larger one is not scanned.
const maxPlaceNodes = 50_000

func join(roots, places scans) tree.Forest {
	all := tree.Forest{}
	maps.Copy(all, roots)
	maps.Copy(all, places)
	return all
}

func packPlaces(places scans) *tree.Node {
	top := &tree.Node{Type: tree.Directory}
	for _, path := range slices.Sorted(maps.Keys(places)) {
		if n := places[path]; n != nil {
			entry := *n
			entry.Name = path
			top.Children = append(top.Children, &entry)
		}
	}
	return top
}

func unpackPlaces(top *tree.Node, names []string) scans {
	places := scans{}
	for _, path := range names {
		places[path] = top.Child(path)
	}
	return places
}

// runPlaces is run for places. It leaves out those that cannot be scanned.
func (c *capture) runPlaces(ctx context.Context, names []string, earlier scans) (scans, error) {
	scanner := tree.Scanner{MaxNodes: maxPlaceNodes}
	if c.afterCommand {
		scanner.MaxNodes = 0
	}
	now := scans{}
	c.changed = map[string]bool{}
	var unread []file
	for _, path := range names {
		top, err := scanner.Scan(ctx, path, earlier[path])
		if err != nil {
			continue
		}
		if top != nil && !isReal(paths.Parent(path)) {
			top = nil
		}
		now[path] = top
		unread = c.collect(unread, file{root: path, path: path, Node: top, earlier: earlier[path]})
	}
	c.Unlogged = true
	return now, c.store(ctx, c.affordable(unread, now))
}

func isReal(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && resolved == dir
}

// startPlaces scans the places for a Run that starts from roots. It takes those in inspected as they are there.
func (p *Point) startPlaces(ctx context.Context, roots, inspected scans) error {
	p.places, p.placeNames = nil, nil
	if p.log.inspector == nil || p.note == nil {
		return nil
	}
	names := p.log.inspector.Places(p.note, tree.Forest(roots))
	if len(names) == 0 {
		return nil
	}
	latestPath := p.log.scanPath(placesRoot + string(p.run.Workspace))
	latest, rebooted, _ := loadScan(latestPath) // Without it, the files are read again.
	if rebooted {
		latest = nil
	}
	places, err := p.newCapture(false).runPlaces(ctx, names, unpackPlaces(latest, names))
	if err != nil {
		return err
	}
	for path := range places {
		if n, isKnown := inspected[path]; isKnown {
			places[path] = n
		}
	}
	p.places, p.placeNames = places, slices.Sorted(maps.Keys(places))
	packed := packPlaces(places)
	return errors.Join(saveScan(p.scanPath(placesRoot), packed), saveScan(latestPath, packed))
}
