package pdf

import (
	"image"
	"math"
)

// A matrix is PDF's: it takes (x, y) to (ax+cy+e, bx+dy+f).
type matrix struct{ a, b, c, d, e, f float64 }

// uprights undo each number of quarter turns.
var uprights = [4]matrix{{a: 1, d: 1}, {b: -1, c: 1}, {a: -1, d: -1}, {b: 1, c: -1}}

// then returns the matrix that applies m and then n.
func (m matrix) then(n matrix) matrix {
	return matrix{
		m.a*n.a + m.b*n.c, m.a*n.b + m.b*n.d,
		m.c*n.a + m.d*n.c, m.c*n.b + m.d*n.d,
		m.e*n.a + m.f*n.c + n.e, m.e*n.b + m.f*n.d + n.f,
	}
}

func (m matrix) determinant() float64 { return m.a*m.d - m.b*m.c }

func (m matrix) inverse() matrix {
	det := m.determinant()
	return matrix{m.d / det, -m.b / det, -m.c / det, m.a / det, (m.c*m.f - m.d*m.e) / det, (m.b*m.e - m.a*m.f) / det}
}

// A box is an upright rectangle, with x0 <= x1 and y0 <= y1.
type box struct{ x0, y0, x1, y1 float64 }

func (b box) through(m matrix) box {
	return box{
		min(m.a*b.x0, m.a*b.x1) + min(m.c*b.y0, m.c*b.y1) + m.e, min(m.b*b.x0, m.b*b.x1) + min(m.d*b.y0, m.d*b.y1) + m.f,
		max(m.a*b.x0, m.a*b.x1) + max(m.c*b.y0, m.c*b.y1) + m.e, max(m.b*b.x0, m.b*b.x1) + max(m.d*b.y0, m.d*b.y1) + m.f,
	}
}

func (b box) width() float64  { return b.x1 - b.x0 }
func (b box) height() float64 { return b.y1 - b.y0 }
func (b box) area() float64   { return b.width() * b.height() }

func (b box) union(o box) box {
	return box{min(b.x0, o.x0), min(b.y0, o.y0), max(b.x1, o.x1), max(b.y1, o.y1)}
}

func (b box) grown(by float64) box { return box{b.x0 - by, b.y0 - by, b.x1 + by, b.y1 + by} }

// gap returns the distance between two boxes along each axis, which is negative where they overlap.
func (b box) gap(o box) (x, y float64) {
	return max(b.x0, o.x0) - min(b.x1, o.x1), max(b.y0, o.y0) - min(b.y1, o.y1)
}

func (b box) shared(o box) float64 {
	x, y := b.gap(o)
	return min(x, 0) * min(y, 0)
}

// coincides reports whether two boxes are of a like size and in much the same place.
func (b box) coincides(o box) bool {
	shared := b.shared(o)
	return shared > 0.3*(b.area()+o.area()-shared)
}

// pixels returns those within bounds that the box touches.
func (b box) pixels(bounds image.Rectangle) image.Rectangle {
	clamp := func(v float64) int { return int(max(-1, min(v, maxSide+1))) }
	return image.Rect(clamp(math.Floor(b.x0)), clamp(math.Floor(b.y0)), clamp(math.Ceil(b.x1)), clamp(math.Ceil(b.y1))).Intersect(bounds)
}
