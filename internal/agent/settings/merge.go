package settings

import (
	"reflect"
	"slices"
)

// Equal reports whether two values are the same but for the order of their keys.
func Equal(a, b any) bool { return reflect.DeepEqual(unordered(a), unordered(b)) }

// Merge returns all of the user's settings, after those that the agent has added in its own copy.
// before is what the user's were when that copy was last merged.
func Merge(before, own, users *Table) *Table {
	merged := &Table{}
	for _, key := range own.keys {
		if _, isUsers := users.values[key]; isUsers {
			continue
		}
		old, wasUsers := before.values[key]
		if !wasUsers {
			merged.Set(key, own.values[key])
		} else if rest := additions(old, own.values[key]); rest != nil {
			merged.Set(key, rest)
		}
	}
	for _, key := range users.keys {
		merged.Set(key, mergeValue(before.values[key], own.values[key], users.values[key]))
	}
	return merged
}

func mergeValue(before, own, users any) any {
	switch users := users.(type) {
	case *Table:
		return Merge(asTable(before), asTable(own), users)
	case []any:
		ownItems, _ := own.([]any)
		oldItems, _ := before.([]any)
		merged := slices.Clone(users)
		for _, item := range ownItems {
			isSame := func(other any) bool { return Equal(item, other) }
			if !slices.ContainsFunc(users, isSame) && !slices.ContainsFunc(oldItems, isSame) {
				merged = append(merged, item)
			}
		}
		return merged
	default:
		return users
	}
}

// additions returns what the agent has added to a table or list that the user has since removed, or nil.
func additions(before, own any) any {
	switch own.(type) {
	case *Table:
		if rest := Merge(asTable(before), asTable(own), &Table{}); !rest.IsEmpty() {
			return rest
		}
	case []any:
		if rest := mergeValue(before, own, []any{}).([]any); len(rest) > 0 {
			return rest
		}
	}
	return nil
}

func asTable(value any) *Table {
	if table, ok := value.(*Table); ok {
		return table
	}
	return &Table{}
}

// Override gives t the settings of other. It keeps the order of t's keys.
func (t *Table) Override(other *Table) {
	for _, key := range other.keys {
		inner, isTable := t.values[key].(*Table)
		if more, isAlsoTable := other.values[key].(*Table); isTable && isAlsoTable {
			inner.Override(more)
		} else {
			t.Set(key, other.values[key])
		}
	}
}

// Only returns the settings of t that lie at one of paths. It shares their values with t.
func (t *Table) Only(paths ...[]string) *Table {
	kept := &Table{}
	for _, path := range paths {
		value, found := t.values[path[0]]
		if found && len(path) > 1 {
			inner := asTable(value).Only(path[1:])
			value, found = inner, !inner.IsEmpty()
		}
		if found {
			kept.Override(&Table{keys: path[:1], values: map[string]any{path[0]: value}})
		}
	}
	return kept
}

// Members is Only for keys at the top.
func (t *Table) Members(keys []string) *Table {
	return t.Only(slices.Collect(slices.Chunk(keys, 1))...)
}
