package web

import (
	"net/http"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

func (s *server) addHistoryRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/v1/history", s.inTurn(s.listingSlots, asJSON(getHistory)))
	mux.Handle("GET /api/v1/history/images", s.withView(asJSON(getPastImages)))
}

func getHistory(r *http.Request, v *query.View) (*catalogapi.HistoryResult, error) {
	request, err := parseFindingsRequest(r)
	if err != nil {
		return nil, err
	}
	return v.History(r.Context(), request)
}

func getPastImages(r *http.Request, v *query.View) (*catalogapi.PastImages, error) {
	request, err := parseFindingsRequest(r)
	if err != nil {
		return nil, err
	}
	return v.PastImages(request)
}
