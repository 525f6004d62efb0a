package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"os"
	"text/template"

	"github.com/HdrHistogram/hdrhistogram-go"
)

//go:embed plot.svg.tmpl
var plotTemplate string

// A panel runs from p0 to p99.9, and from 1 µs to 10 ms. Both scales are logarithmic.
const (
	panelWidth, panelHeight, panelPitch = 240, 280, 300
	plotNines, plotDecades              = 3, 4
)

var plotColours = []string{"#666666", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73"}

// plotMark is a label at a place along one axis.
type plotMark struct {
	Label string
	At    float64
}

type plotCurve struct {
	plotMark       // in the legend
	Colour, Points string
}

type plotPanel struct {
	plotMark
	Curves []plotCurve
}

func plotX(nines float64) float64 { return panelWidth * nines / plotNines }

func plotY(ns float64) float64 { return panelHeight * (1 - math.Log10(ns/1e3)/plotDecades) }

// writePlot draws a panel of percentiles for each shape.
func writePlot(path string, contenders []*contender) error {
	const legendPitch = 150
	var panels []plotPanel
	for i, s := range shapes {
		panel := plotPanel{plotMark: plotMark{s.name, float64(i * panelPitch)}}
		for j, c := range contenders {
			panel.Curves = append(panel.Curves, plotCurve{plotMark{c.name, float64(j * legendPitch)}, plotColours[j], curvePoints(c.timings[i].all)})
		}
		panels = append(panels, panel)
	}
	var svg bytes.Buffer
	err := template.Must(template.New("plot").Parse(plotTemplate)).Execute(&svg, map[string]any{
		"Panels": panels, "Width": panelWidth, "Height": panelHeight,
		"Percentiles": []plotMark{{"p50", plotX(math.Log10(2))}, {"p90", plotX(1)}, {"p99", plotX(2)}, {"p99.9", plotX(3)}},
		"Times":       []plotMark{{"1 µs", plotY(1e3)}, {"10 µs", plotY(1e4)}, {"100 µs", plotY(1e5)}, {"1 ms", plotY(1e6)}, {"10 ms", plotY(1e7)}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}

// curvePoints ends where the samples do.
func curvePoints(h *hdrhistogram.Histogram) (points string) {
	const step = 0.05
	for nines := step; nines < min(plotNines+step/2, math.Log10(float64(h.TotalCount()))); nines += step {
		ns := h.ValueAtPercentile(100 * (1 - math.Pow(10, -nines)))
		points += fmt.Sprintf("%.1f,%.1f ", plotX(nines), plotY(float64(ns)))
	}
	return points
}
