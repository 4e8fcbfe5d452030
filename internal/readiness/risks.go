package readiness

import "github.com/natslag/natslag/internal/verdict"

// atRisk warns of each fault that the copy's links are set up for. The check has the risk's name.
func atRisk(p *pair) (found findings) {
	for _, link := range p.chain {
		for _, risk := range link.Risks {
			found.warn(Kind(risk.Cause), risk.Next, "%s is at risk. %s", link.Key.Copy.Name, risk.Evidence())
		}
	}
	return found
}

func riskKinds() (kinds []Kind) {
	for _, cause := range verdict.Risks() {
		kinds = append(kinds, Kind(cause))
	}
	return kinds
}
