package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// maxWhy keeps an answer within a termination message.
const maxWhy = 600

// Command returns `drover host`, which only the updater's pod and unit run.
func Command() *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "Do the node's part of an update in place", Hidden: true}
	root := cmd.PersistentFlags().String("root", "/", "Where the host's file system is.")
	cmd.AddCommand(&cobra.Command{
		Use: "work", Short: "Carry the recorded job on", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return New(*root).Work(ctx)
		},
	})
	for _, order := range []Order{Inspect, Prepare, Commit, Discard} {
		cmd.AddCommand(orderCommand(order, root))
	}
	return cmd
}

func orderCommand(order Order, root *string) *cobra.Command {
	var jobText, jail, changePath, answerPath string
	cmd := &cobra.Command{
		Use: string(order), Short: "Give the order, and write the host's answer", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var job Job
			if err := json.Unmarshal([]byte(jobText), &job); err != nil {
				return fmt.Errorf("reading the job: %w", err)
			}
			// The pod's own files are out of reach once it has entered the host's.
			parcel, err := openParcel(changePath)
			if err != nil {
				return err
			}
			output, err := os.Create(answerPath)
			if err != nil {
				return err
			}
			defer output.Close()
			if jail != "" {
				if err := chroot(jail); err != nil {
					return fmt.Errorf("entering %s: %w", jail, err)
				}
			}
			answer, err := New(*root).Give(cmd.Context(), order, job, parcel)
			if err != nil {
				return err
			}
			answer.Why = fmt.Sprintf("%.*s", maxWhy, answer.Why)
			return json.NewEncoder(output).Encode(answer)
		},
	}
	cmd.Flags().StringVar(&jobText, "job", "", "The job, as JSON.")
	cmd.Flags().StringVar(&jail, "chroot", "", "Make this folder the root, so that the host's own programs can run.")
	cmd.Flags().StringVar(&changePath, "change", "", "The file that holds the change.")
	cmd.Flags().StringVar(&answerPath, "answer", "", "The file for the answer.")
	return cmd
}

func openParcel(changePath string) (Parcel, error) {
	if changePath == "" {
		return Parcel{}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return Parcel{}, err
	}
	program, openErr := os.Open(self)
	change, err := os.ReadFile(changePath)
	return Parcel{Program: program, Change: change}, errors.Join(openErr, err)
}
