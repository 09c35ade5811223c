// Package xslices has the functions on slices that the standard package lacks.
package xslices

import (
	"fmt"
	"slices"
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
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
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

// Join writes items as "a, b".
func Join[T any](items []T) string {
	return strings.Join(Map(items, func(item T) string { return fmt.Sprint(item) }), ", ")
}
