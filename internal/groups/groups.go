// Package groups tells which things are joined, directly or through others.
package groups

// Of holds the joins. A thing that was never joined is a group of its own.
type Of[T comparable] map[T]T

// Join puts two things, and their groups, in one.
func (g Of[T]) Join(a, b T) {
	a, b = g.Root(a), g.Root(b)
	if a != b {
		g[a] = b
	}
}

// Root is the one member that stands for a thing's whole group.
func (g Of[T]) Root(of T) T {
	for {
		parent, found := g[of]
		if !found {
			return of
		}
		// Skipping a step keeps later searches short.
		if grandparent, found := g[parent]; found {
			g[of] = grandparent
		}
		of = parent
	}
}
