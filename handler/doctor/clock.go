package doctor

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

func (e *exam) checkClock() {
	var state unix.Timex // with no mode set, the call only reads
	if _, err := unix.Adjtimex(&state); err != nil {
		e.about("clock", "system").skip("adjtimex: "+err.Error(), "")
	} else {
		judgeClock(e.about("clock", "system"), &state)
	}
	const folder = "sys/devices/system/clocksource/clocksource0/"
	if source := e.host.text(folder + "current_clocksource"); slices.Contains([]string{"hpet", "acpi_pm", "jiffies"}, source) {
		e.about("clock", "source").warn("it is "+source+", which is slow to read, and a shard reads it at every step",
			"choose tsc if /"+folder+"available_clocksource has it; dmesg says why the kernel did not")
	}
}

func judgeClock(t topic, state *unix.Timex) {
	if state.Status&unix.STA_UNSYNC != 0 {
		t.warn("the kernel does not know it to be synchronised, so receive times may not compare with the venue's",
			"run chrony with rtcsync, or ptp4l and phc2sys")
		return
	}
	t.pass(fmt.Sprint("synchronised, to within ", time.Duration(state.Maxerror)*time.Microsecond))
}
