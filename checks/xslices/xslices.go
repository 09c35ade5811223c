// Package xslices has the functions on slices that the standard package lacks.
package xslices

import (
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"
)

// Find returns the first item that matches.
func Find[T any](items []T, matches func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return item, false
}

// FindOrZero returns the first item that matches, or else the zero value.
func FindOrZero[T any](items []T, matches func(T) bool) T {
	item, _ := Find(items, matches)
	return item
}

// FindLast returns the last item that matches.
func FindLast[T any](items []T, matches func(T) bool) (item T, found bool) {
	for _, candidate := range slices.Backward(items) {
		if matches(candidate) {
			return candidate, true
		}
	}
	return item, false
}

// Filter returns the items that match, or nil if none does.
func Filter[T any](items []T, matches func(T) bool) (kept []T) {
	for _, item := range items {
		if matches(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map converts each item. It returns nil if there is none.
func Map[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(items[i])
	}
	return converted
}

// FlatMap converts each item to a list, and concatenates the lists.
func FlatMap[From, To any](items []From, convert func(From) []To) []To {
	return slices.Concat(Map(items, convert)...)
}

// AppendNew appends each item that the list does not have yet.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Latest returns the latest of one or more times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Sort is slices.SortFunc, and SortStable is slices.SortStableFunc. Those compile the whole algorithm again for each
// type of item, which is about 20 KiB of the agent's memory each time.
func Sort[T any](items []T, compare func(a, b T) int) {
	sort.Slice(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}

// SortStable is Sort, and keeps equal items in their order.
func SortStable[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}

// Sorted collects items, and sorts them as Sort does.
func Sorted[T any](items iter.Seq[T], compare func(a, b T) int) []T {
	collected := slices.Collect(items)
	Sort(collected, compare)
	return collected
}

// Join writes items as "a, b".
func Join[T any](items []T) string {
	return strings.Join(Map(items, func(item T) string { return fmt.Sprint(item) }), ", ")
}
